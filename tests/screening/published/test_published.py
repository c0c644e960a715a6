"""A published formula is a model like any other: it screens, is validated, updated and extended."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import clinml
from clinml.base import DataError
from clinml.reporting import validation_document
from clinml.reporting.exhibits import patient
from clinml.screening.published import Entry, Line, agrees_with_paper, fitting_models, library
from tests.support import REFERENCE, cli, cohort_of, followed, patients, quick, run, succeed

MADE_UP = """name = "A made-up model"
outcome = "dementia"
risk = "logistic(-1.2 + 0.1 * (age - 73) - 7 * ln(albumin / 4.1) + 0.2 * (sex == 'F') + 0.5 * max(13 - hemoglobin, 0))"
threshold = 0.2

[units]
albumin = "g/dL"
hemoglobin = "g/dL"
"""


def model_from(text):
    return clinml.model_of(clinml.Published.from_toml(text))


def clinic(rows=1500, seed=0, shift=0.0, slope=1.0, per_year=0.0):
    """Synthetic patients, with the made-up model's risks, and an outcome that may follow other ones."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.normal(73, 7, rows).round(),
            "sex": random.choice(["F", "M"], rows),
            "albumin": random.normal(4.1, 0.3, rows).round(1),
            "hemoglobin": random.normal(13.4, 1.3, rows).round(1),
            "marker": random.normal(size=rows).round(2),
        }
    )
    odds = -1.2 + 0.1 * (frame["age"] - 73) - 7 * np.log(frame["albumin"] / 4.1) + 0.2 * (frame["sex"] == "F")
    odds += 0.5 * np.maximum(13 - frame["hemoglobin"], 0)
    frame["dementia"] = random.binomial(1, expit(shift + slope * odds + per_year * (frame["age"] - 73)))
    return frame, expit(odds).to_numpy()


def screened(model, frame):
    return clinml.screen_table(model, clinml.read_table(frame)).frame()


@pytest.mark.parametrize("key", library())
def test_each_model_gives_its_worked_example_in_every_form(key, tmp_path):
    published, model = library()[key], clinml.load_model(key)
    result = clinml.screen_patient(model, published.example)
    assert agrees_with_paper(result.risk * (1 if model.is_score else 100), published.example_gives)
    assert patient.waterfall(result).table.iloc[:-1, 1].sum() == pytest.approx(result.risk)
    clinml.export_model(model, tmp_path / "model.clinml")
    frame = pd.DataFrame([published.example]).rename(columns={"acr": "acr (mg/g)"})
    row = screened(clinml.load_model(tmp_path / "model.clinml"), frame).iloc[0]
    assert row["score" if model.is_score else "risk"] == pytest.approx(result.risk)
    assert np.isnan(row["risk"]) == model.is_score
    runtime = pytest.importorskip("onnxruntime")
    clinml.export_model(model, tmp_path / "model.onnx")
    given = {name: np.array([[v]], object if isinstance(v, str) else float) for name, v in published.example.items()}
    assert runtime.InferenceSession(tmp_path / "model.onnx").run(None, given)[0][0, 0] == pytest.approx(result.risk)


@pytest.mark.parametrize(("header", "woman"), [("WOMEN", 1), ("is_woman", 1), ("Men", 0), ("Frau", 1), ("male", 0)])
def test_a_header_that_names_one_sex_says_what_its_codes_mean(header, woman):
    frame, risks = clinic(40)
    frame[header] = np.where(frame.pop("sex") == "F", woman, 1 - woman)
    assert screened(model_from(MADE_UP), frame)["risk"].to_numpy() == pytest.approx(risks)


def test_a_unit_that_the_values_cannot_show_is_asked_for():
    with pytest.raises(DataError, match="needs 'acr' in mg/g, and the file does not say"):
        screened(clinml.load_model("kfre-2"), pd.DataFrame([library()["kfre-2"].example]))


def test_a_cut_off_in_si_units_is_exact():
    values = library()["caide"].example | {"cholesterol": 6.5}
    assert clinml.screen_patient(clinml.load_model("caide"), values).total == 11


def test_columns_are_matched_and_converted_and_a_gap_gives_no_risk():
    frame, risks = clinic(40)
    frame = frame.assign(albumin=frame["albumin"] * 10).rename(columns={"albumin": "ALB (g/L)", "sex": "Gender"})
    frame.loc[0, "hemoglobin"] = np.nan
    results = screened(model_from(MADE_UP), frame)
    assert results["risk"][1:].to_numpy() == pytest.approx(risks[1:])
    assert (results["screen"][0], "no rule for a missing input" in results["note"][0]) == ("not scored", True)
    filled = screened(model_from(MADE_UP + "[missing]\nhemoglobin = 14"), frame)
    assert filled["risk"][0] == pytest.approx(screened(model_from(MADE_UP), frame.fillna(14))["risk"][0])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('albumin = "g/dL"', "", "which unit the formula expects 'albumin' in"),
        ('albumin = "g/dL"', 'albumin = "g/dL"\nalbumen = "g/L"', "'albumen', under 'units', is not in the formula"),
        ("threshold = 0.2", "threshold = 20", "write 0.2 for 20%"),
        ("(sex == 'F')", "sex", "Codes for sex differ"),
        ("(sex == 'F')", "(smoking == 'now')", "List every label"),
        ("max(13", "max 13", "character 91"),
        ("outcome =", "outcom =", "Did you mean 'outcome'"),
    ],
)
def test_a_slip_in_the_file_names_its_cause(old, new, cause):
    with pytest.raises(DataError, match=cause):
        model_from(MADE_UP.replace(old, new))


def test_a_table_typed_from_a_paper_is_its_formula():
    lines = (
        Line("age", "", "its value minus", "73", 0.1),
        Line("albumin", "g/dL", "its logarithm", "", -7),
        Line("sex", "", "if it is", "F", 0.2),
        Line("hemoglobin", "g/dL", "if between", "10 to 12", 0.5, when="women"),
    )
    entry = Entry("Typed", "dementia", "survival", lines, constant=-9.9, survival=0.9, horizon=5, threshold=10)
    frame = clinic(50)[0]
    women = frame["sex"] == "F"
    total = (
        0.1 * (frame["age"] - 73)
        - 7 * np.log(frame["albumin"])
        + women * (0.2 + 0.5 * frame["hemoglobin"].between(10, 12))
    )
    assert screened(clinml.model_of(entry.published()), frame)["risk"].to_numpy() == pytest.approx(
        1 - 0.9 ** np.exp(total + 9.9)
    )
    card = Entry(
        "Card", "dementia", "points", (Line("age", "", "if at least", "75", 3),), threshold=5, risks="0: 2, 3: 9.5"
    )
    assert screened(clinml.model_of(card.published()), frame)["risk"].to_numpy() == pytest.approx(
        np.where(frame["age"] >= 75, 0.095, 0.02)
    )


@pytest.mark.parametrize("classifier", ["equation", "points"])
def test_clinmls_own_equation_or_card_can_be_saved_as_a_formula(classifier, tmp_path):
    frame = patients(500)[["age", "sex", "wbc", "hemoglobin", "sbp", "dementia"]].dropna()
    model = clinml.screening_model(run(cohort_of(frame, "dementia"), quick(classifier=classifier)))
    clinml.export_model(model, tmp_path / "own.toml")
    again = clinml.load_model(tmp_path / "own.toml")
    assert screened(again, frame)["risk"].to_numpy() == pytest.approx(
        screened(model, frame)["risk"].to_numpy(), abs=1e-8
    )


def test_updating_and_a_new_marker_match_r():
    expected = json.loads((REFERENCE / "design_statistics.json").read_text())["updating"]
    table = clinml.read_table(pd.read_csv(REFERENCE / "design_predictions.csv")[["p", "marker", "y"]])
    validation = clinml.validate_model(clinml.model_of(clinml.Published("p", "y", "p", threshold=0.2)), table)
    _, intercept, slope = clinml.update_ladder(validation).rungs
    assert intercept.coefficients == pytest.approx([expected["intercept_only"], 1], abs=1e-6)
    assert slope.coefficients == pytest.approx(expected["intercept_and_slope"], abs=1e-6)
    added = clinml.try_markers(validation, ["marker"])
    assert added.coefficients == pytest.approx(expected["with_marker"], abs=1e-6)
    assert (added.value.statistic, added.value.p) == pytest.approx(
        (expected["marker_likelihood_ratio"], expected["marker_p"]), rel=1e-5
    )


@pytest.mark.parametrize(
    ("truth", "rung"),
    [
        ({}, "as-it-is"),
        ({"shift": 0.8}, "intercept"),
        ({"slope": 0.4, "shift": -0.5}, "slope"),
        ({"per_year": -0.15}, "refit"),
    ],
)
def test_the_simplest_rung_that_is_enough_is_recommended(truth, rung, tmp_path):
    validation = clinml.validate_model(model_from(MADE_UP), clinml.read_table(clinic(**truth)[0]))
    assert clinml.update_ladder(validation).recommended == rung
    clinml.export_model(clinml.update_model(validation), tmp_path / "updated.toml")
    fresh = clinml.read_table(clinic(6000, 1, **truth)[0])
    figures = clinml.validate_model(clinml.load_model(tmp_path / "updated.toml"), fresh).results.performance
    assert (figures.observed_expected.value, figures.calibration_slope.value) == pytest.approx((1, 1), abs=0.2)


def test_from_the_command_line_to_a_report_and_a_calculator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.toml").write_text(MADE_UP)
    frame, risks = clinic(600, shift=0.5)
    frame["marker"] += frame["dementia"]
    frame.loc[:29, "albumin"] = np.nan
    frame.assign(old=risks).to_csv("clinic.csv", index=False)
    printed = succeed(
        "validate", "model.toml", "clinic.csv", "--add", "marker", "--update", "new.html", "--out", "here"
    )
    assert "marker adds information (p < 0.001)" in printed
    assert b"marker" in (tmp_path / "new.html").read_bytes()
    document = validation_document(clinml.read_validation("here"))
    assert document.exhibits[0].table.to_numpy().tolist()[1] == ["Left out: the model gives no result", 30]
    assert "risks are too low" in document.abstract[-1].text
    succeed("report", "here", "--out", "report.html")
    succeed("metrics", "clinic.csv", "--outcome", "dementia", "--risk", "old", "--threshold", 0.2, "--out", "column")
    assert clinml.read_validation("column").rows == 600
    (tmp_path / "quick.toml").write_text('classifier = "lda"')
    succeed(
        "run",
        "clinic.csv",
        "--outcome",
        "dementia",
        "--compare",
        "model.toml",
        "--recipe",
        "quick.toml",
        "--jobs",
        1,
        "--out",
        "s",
    )
    rival, basic, _ = json.loads((tmp_path / "s" / "results.json").read_text())["comparators"]
    assert (rival["name"], rival["rows"], basic["added"]["p"] < 0.001) == ("model.toml", 570, True)
    status, _, errors = cli("screen", "caid", "clinic.csv", "--out", "risks.csv")
    assert status == 2 and "caide" in errors


def test_a_score_is_validated_without_risks_and_updated_into_them():
    frame = clinic()[0]
    score = clinml.model_of(clinml.Published("Age", "dementia", score="age", threshold=75))
    validation = clinml.validate_model(score, clinml.read_table(frame))
    figures = validation.results.performance
    assert figures.sensitivity.value == pytest.approx((frame["age"][frame["dementia"] == 1] >= 75).mean())
    assert np.isnan(figures.brier.value)
    assert "calibration" not in [exhibit.key for exhibit in validation_document(validation.results).exhibits]
    assert screened(clinml.update_model(validation), frame)["risk"].mean() == pytest.approx(frame["dementia"].mean())


def test_a_risk_by_a_horizon_is_tested_in_the_files_own_unit_and_deaths_are_asked_about():
    frame = followed(1500)[0]
    frame = frame.assign(months=frame.pop("years") * 12, status=frame["status"].map({0: "well", 1: "ill", 2: "died"}))
    model = clinml.model_of(clinml.Published("X", "status", "1 - 0.7 ^ exp(0.5 * x0)", threshold=0.3, horizon=5))
    table, roles = clinml.read_table(frame), clinml.Roles(positive="ill", time="months")
    with pytest.raises(DataError, match="--competing died"):
        clinml.validate_model(model, table, roles)
    results = clinml.validate_model(model, table, replace(roles, competing="died")).results
    assert results.events == ((frame["status"] == "ill") & (frame["months"] <= 60)).sum()


def test_a_model_is_offered_where_the_table_fits_it():
    table = clinml.read_table(pd.DataFrame([library()["fib-4"].example | {"fibrosis": 1, "stroke": 0}] * 3))
    assert [fitting_models(table, clinml.Roles(name)) for name in ("fibrosis", "stroke")] == [["fib-4"], []]


def test_a_formula_is_not_moved_by_patients_that_it_never_had():
    text = 'name = "By age"\noutcome = "dementia"\nrisk = "logistic(0.1 * (age - 90))"\nthreshold = 0.2'
    model = clinml.model_of(clinml.Published.from_toml(text))
    with pytest.raises(DataError, match="how common"):
        clinml.for_prevalence(model, 0.06)
