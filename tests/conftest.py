import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import clinml
from tests.support import cohort_of, lightened, patients, quick, run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CLINML_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Test processes run side by side, and would otherwise fight over the cores."""
    import sklearn.ensemble  # noqa: F401

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def cohort():
    return cohort_of(patients(600), "dementia")


@pytest.fixture(scope="session")
def study(cohort):
    """Two candidates that hold no rows, in nested validation."""
    return run(cohort, quick(ratios="four", resampler=["none", "smote"], validation={"scheme": "nested", "folds": 3}))


@pytest.fixture(scope="session")
def model(study):
    return clinml.screening_model(study)


@pytest.fixture(scope="session")
def forest_study(cohort):
    """The main paper's method, whose imputer holds rows."""
    return run(cohort, lightened(clinml.preset("extra-trees-dementia")))
