"""Every public name has a real type, and a docstring whose example runs."""

import doctest
import subprocess
import sys
from dataclasses import replace

import pytest

import clinml
from clinml.study.cache import TableCache
from tests.support import ROOT, patients


@pytest.mark.parametrize("name", clinml.__all__)
def test_the_example_runs(name, cohort, study, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {
        "clinml": clinml,
        "table": clinml.read_table(patients(600)),
        "other_site": clinml.read_table(patients(1000)[600:]),
        "cohort": cohort,
        "study": replace(study, cache=TableCache()),
        "model": model,
    }
    example = doctest.DocTestParser().get_doctest(getattr(clinml, name).__doc__, given, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


def test_importing_clinml_loads_no_heavy_library():
    code = "import sys, clinml; print(sorted({'numpy', 'pandas', 'sklearn'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[]"
