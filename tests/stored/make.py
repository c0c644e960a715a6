"""Write the files of the current format, which is free to change until it is released: python -m tests.stored.make"""

import shutil
from pathlib import Path

import pandas as pd

import clinml
from clinml.evidence.results import FORMAT
from tests.support import cohort_of, followed, lightened, patients, quick, run

folder = Path(__file__).parent / f"format-{FORMAT}"
shutil.rmtree(folder, ignore_errors=True)
cohort = cohort_of(patients(300), "dementia")
study = run(cohort, lightened(quick(ratios="four", classifier=["logistic_regression", "extra_trees"])))
study = clinml.with_candidate(study, study.finished[1])
clinml.save_study(study, folder / "study")
model = clinml.screening_model(study)
clinml.export_model(model, folder / "model.clinml")
risks = clinml.screen_table(model, clinml.read_table(patients(20))).risk
pd.DataFrame({"risk": risks}).to_csv(folder / "expected.csv", index=False)
for name, preset in (("auto", "auto"), ("battery-with-rows", "feb-svm")):
    other = run(cohort, lightened(clinml.preset(preset)))
    clinml.export_model(clinml.screening_model(other), folder / f"{name}.clinml", with_patient_data=True)
timed = cohort_of(followed(150)[0], "status", time="years", horizon=5, competing="2")
staged = cohort_of(followed(150)[0].drop(columns="years"), "status", stages=(0, 1, 2))
for name, other in (("follow-up", run(timed, quick(classifier="blend"))), ("stages", run(staged))):
    clinml.export_model(clinml.screening_model(other), folder / f"{name}.clinml")
