"""A new file's own codes for 'not done' are never scored as amounts without the user's word."""

import numpy as np
import pandas as pd
import pytest

import clinml
from tests.support import cohort_of, patients, run, simulated, succeed


def hospital(seed):
    frame = simulated(seed=seed)
    return frame.assign(x0=(240 + 35 * frame["x0"]).round(), x1=(frame["x1"].abs() + 0.01).round(2))


@pytest.fixture(scope="module")
def plain():
    """No column is a known measurement."""
    return clinml.screening_model(run(cohort_of(hospital(0))))


def with_cells(value, rows, column="x0"):
    frame = hospital(1)
    frame.loc[: rows - 1, column] = value
    return frame


def risks(model, frame, **mapping):
    return clinml.screen_table(model, clinml.read_table(frame), mapping=clinml.FileMapping(**mapping)).risk


@pytest.mark.parametrize(("code", "rows"), [(0, 50), (0, 1), (999, 1), (9999, 20), (-9, 2)])
def test_a_code_is_refused_until_the_user_says_what_it_is(plain, code, rows):
    frame = with_cells(code, rows)
    screened = clinml.screen_table(plain, clinml.read_table(frame))
    assert np.isnan(screened.risk[:rows]).all()
    assert screened.notes[0].startswith(f"'x0' is {code}, which may stand for missing")
    empty = risks(plain, with_cells(np.nan, rows))
    assert screened.risk[rows:] == pytest.approx(empty[rows:])
    assert risks(plain, frame, missing={"x0": [code]}) == pytest.approx(empty)
    as_value = risks(plain, frame, missing={"x0": f"not:{code}"})
    assert abs(as_value[0] - empty[0]) > 0.01
    assert risks(plain, frame, missing={"x0": "none"}) == pytest.approx(as_value)


def test_one_patient_alone_is_refused_too(plain):
    assert np.isnan(risks(plain, with_cells(999, 1)[:1])).all()


@pytest.mark.parametrize("code", [0, 999, 999.9, -9])
def test_the_form_refuses_the_same_codes_until_they_are_confirmed(plain, code):
    frame = with_cells(code, 1)[:1].drop(columns="y")
    values = frame.iloc[0].to_dict()
    for typed in (code, str(code), f"{code:.2f}"):
        with pytest.raises(clinml.ClinmlError, match=f"x0: {code} often stands for 'not done'"):
            clinml.screen_patient(plain, values | {"x0": typed})
    as_value = risks(plain, frame, missing={"x0": "none"})[0]
    assert clinml.screen_patient(plain, values, confirmed=["x0"]).risk == pytest.approx(as_value)


@pytest.mark.parametrize(("column", "value"), [("x0", 600), ("x0", 99), ("x1", 0)])
def test_an_extreme_value_is_no_code(plain, column, value):
    frame = with_cells(value, 5, column).drop(columns="y")
    in_batch = risks(plain, frame)
    assert not np.isnan(in_batch).any()
    assert clinml.screen_patient(plain, frame.iloc[0].to_dict()).risk == pytest.approx(in_batch[0])


def test_a_code_is_found_as_written_before_any_factor(plain):
    frame = hospital(1)
    frame["x0"] = np.r_[999, frame["x0"][1:] / 10]
    assert np.isnan(risks(plain, frame, factors={"x0": 10})).nonzero()[0].tolist() == [0]
    assert risks(plain, frame, factors={"x0": 10}, missing={"x0": 999}) == pytest.approx(
        risks(plain, with_cells(np.nan, 1))
    )


def test_a_declared_zero_no_longer_costs_a_patient_the_risk(model):
    frame = patients(700)[600:].reset_index(drop=True)
    zero, empty = (frame.assign(cholesterol=frame["cholesterol"].mask(frame.index < 9, each)) for each in (0, np.nan))
    assert np.isnan(risks(model, zero)[:9]).all()
    assert risks(model, zero, missing={"cholesterol": 0}) == pytest.approx(risks(model, empty))


def test_a_validation_heeds_the_missing_option(plain):
    coded = clinml.validate_model(plain, clinml.read_table(with_cells(0, 50)), clinml.Roles(missing={"x0": ["0"]}))
    empty = clinml.validate_model(plain, clinml.read_table(with_cells(np.nan, 50)))
    assert coded.scored.risk == pytest.approx(empty.scored.risk)


def test_a_mapping_file_takes_bare_numbers(plain, tmp_path):
    clinml.export_model(plain, tmp_path / "m.clinml")
    with_cells(0, 50).to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "m.toml").write_text('[missing]\nx0 = [0, "not:999"]\n')
    files = (tmp_path / name for name in ("m.clinml", "new.csv"))
    succeed("screen", *files, "--mapping", tmp_path / "m.toml", "--out", tmp_path / "out.csv")
    screened = pd.read_csv(tmp_path / "out.csv")
    assert screened["note"].str.contains("you said stands for 'missing'", na=False).sum() == 50
