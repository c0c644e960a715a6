"""Each feature through the command line and through the Python API, on a small and a large synthetic cohort.

Name the numbers of rows, or none for 2,000 and 20,000. Times are on the clock, with two workers.
"""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import clinml
from benchmarks.common import CLINML, make_cohort, measure, scratch

FORMULA = 'name = "By age"\noutcome = "dementia"\nrisk = "logistic(0.1 * age - 9)"\nthreshold = 0.2\n'
ROLES = clinml.Roles("dementia")
SIZES = [2_000, 20_000]
SAMPLES = 10  # of the bootstrap; the default is 100


def write_files(rows: int) -> None:
    """A training file, and as many other patients with the day on which each was screened."""
    make_cohort(Path(), rows, "--seed", "11").replace("train.csv")
    other = pd.read_csv(make_cohort(Path(), rows, "--seed", "12")).drop(columns="patient_id")
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(np.arange(rows) % 730, "D")
    other.assign(date=days).to_csv("other.csv", index=False)
    Path("formula.toml").write_text(FORMULA)


def features(workers: clinml.Workers) -> Iterator[tuple[str, str, Callable[[], object]]]:
    """Each one's name, its command, and its calls. The calls read their files too, but have the study at hand."""
    read = clinml.read_table
    yield "Inspect", "inspect train.csv --outcome dementia", lambda: clinml.inspect_table(read("train.csv"), ROLES)
    yield (
        "Train and test",
        "run train.csv --outcome dementia --out study",
        lambda: clinml.study_results(clinml.run_study(clinml.make_cohort(read("train.csv"), ROLES), workers=workers)),
    )
    study = clinml.load_study(shutil.copytree("study", "copy"))  # a folder keeps what was worked out
    model = clinml.screening_model(study)
    for name, ending in (("The first report, as PDF", "pdf"), ("Then Word", "docx"), ("Then HTML", "html")):
        yield name, f"report study --out r.{ending}", partial(clinml.write_report, study, f"r2.{ending}")
    for name, ending in (("A model file", "clinml"), ("A calculator", "html"), ("ONNX", "onnx")):
        yield name, f"export study --out m.{ending}", partial(clinml.export_model, model, f"m2.{ending}")
    yield "Screen a file", "screen study other.csv --out s.csv", lambda: clinml.screen_table(model, read("other.csv"))
    yield (
        "A work list of 20",
        "screen study other.csv --top 20 --out top.csv",
        lambda: clinml.work_list(model, clinml.screen_table(model, read("other.csv")), 20),
    )
    yield (
        "Another hospital",
        "validate study other.csv --out there",
        lambda: clinml.validate_model(model, read("other.csv"), study=study),
    )
    formula = clinml.model_of(clinml.Published.from_toml(FORMULA))
    yield (
        "Test and extend a formula",
        "validate formula.toml other.csv --outcome dementia --add hemoglobin --update new.toml --out tested",
        lambda: clinml.extend_model(clinml.validate_model(formula, read("other.csv"), ROLES), ["hemoglobin"]),
    )
    yield "Monitor", "monitor study other.csv", lambda: clinml.monitor_model(model, read("other.csv"), study=study)
    yield (
        "Plan a study",
        "plan --prevalence 0.1 --auc 0.75 --parameters 20",
        lambda: clinml.plan_development(0.1, 20, auc=0.75),
    )
    for name, option, call in (
        ("Learning curve", "--learning-curve", lambda: clinml.learning_curve(study, workers)),
        ("Smallest panel", "--panel", lambda: clinml.smallest_panel(study, workers)),
        ("Published shortcuts", "--shortcuts", lambda: clinml.shortcut_effects(study, workers)),
        (
            f"Stability, {SAMPLES} samples",
            f"--stability --samples {SAMPLES}",
            lambda: clinml.stability(study, workers, samples=SAMPLES),
        ),
    ):
        yield name, f"report study {option} --out r.xlsx", call


def timed(rows: int) -> pd.DataFrame:
    seconds = {}
    with scratch() as folder, contextlib.chdir(folder), clinml.Workers(2) as workers:
        write_files(rows)
        for name, command, call in features(workers):
            start = time.perf_counter()
            call()
            called = time.perf_counter() - start
            seconds[name] = {"Command": measure(CLINML, *command.split()).seconds, "API": called}
    return pd.DataFrame(seconds).T


if __name__ == "__main__":
    sizes = [int(rows) for rows in sys.argv[1:]] or SIZES
    print(pd.concat(map(timed, sizes), axis=1, keys=sizes).round(1).to_string())
