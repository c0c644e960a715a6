"""The report as a reviewer reads it. Expected counts come from the tables themselves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import clinml
from clinml.data.outcome import Outcome
from clinml.evidence.diagnostics.synthetic import SyntheticCheck
from clinml.evidence.explanation import importance
from clinml.evidence.metrics.cumulative import LISTED, shown_at_risk
from clinml.export.forms import export_bytes
from clinml.reporting.charts.chart import REFERENCE, Axis, Bars, Chart
from clinml.reporting.charts.exhibit import Exhibit
from clinml.reporting.charts.static import TWO_COLUMNS_MM, picture_width_mm
from clinml.reporting.checklists.tripod_items import ITEMS
from clinml.reporting.document import study_document
from clinml.reporting.exhibits import explanation, synthetic
from clinml.reporting.exhibits.printed import in_full
from clinml.reporting.exhibits.table_one import characteristics
from clinml.reporting.narrative.first_page import abstract
from tests.support import ROOT, codes, cohort_of, followed, quick, run, simulated

NESTED = {"scheme": "nested", "outer_folds": 2, "folds": 2}


def exhibit(study, section, key, notes=None):
    return next(each for each in study_document(study, [section], notes).exhibits if each.key == key)


def rows_of(study, section, key, notes=None):
    return {name: cells for name, *cells in exhibit(study, section, key, notes).texts().to_numpy()}


def limits_of(study):
    return {each.heading: each.text for each in study_document(study, ["limits"]).sections[0].paragraphs}


def tripod(study, notes=None):
    return {name.split(".")[0]: cells for name, cells in rows_of(study, "tripod", "tripod", notes).items()}


def probast(study):
    return {name.split(". ")[0]: cells[0] for name, cells in rows_of(study, "probast", "probast").items()}


@pytest.fixture(scope="module")
def frame():
    """The inputs tell nothing of the outcome in the north. Sex is coded 1 and 2, and 60 rows have no outcome."""
    frame = simulated(900, 2, events=0.4, signal=1.6)
    random = np.random.default_rng(1)
    frame["ward"] = random.choice(["east", "north", "west"], len(frame))
    is_north = frame["ward"] == "north"
    frame.loc[is_north, "y"] = random.permutation(frame.loc[is_north, "y"])
    frame["sex"] = random.choice([1, 2], len(frame))
    frame["smoker"] = (random.random(len(frame)) < 0.05 + 0.25 * frame["y"]).astype(int)
    return frame.assign(y=frame["y"].mask(frame.index < 60)).rename(columns={"y": "low_mood"})


@pytest.fixture(scope="module")
def plain(frame):
    return run(cohort_of(frame, "low_mood", female="2"), quick(validation=NESTED, subgroups=["ward"]))


@pytest.fixture(scope="module")
def timed():
    roles = {"time": "years", "horizon": 5, "positive": "1", "competing": "2", "outcome_name": "stroke"}
    return run(cohort_of(followed(400)[0], "status", **roles))


def test_the_title_asks_the_question_and_the_abstract_is_structured(plain, timed):
    document = study_document(plain, [])
    assert document.title == (
        "Can sex and 4 other inputs predict low mood? "
        "Development and internal validation of a prediction model in 840 patients"
    )
    headings = [each.heading for each in document.abstract]
    assert headings == ["Objective", "Patients", "Methods", "Results", "Limitations", "Conclusion"]
    assert "predict stroke within 5 years?" in study_document(timed, []).title


def test_a_rare_outcome_fills_its_plots():
    study = run(cohort_of(simulated(1500, events=0.04, signal=0.3)))
    charts = {each.key: each.chart for each in study_document(study, ["performance"]).exhibits}
    assert all(charts[key].x.limits[1] <= 0.5 for key in ("calibration", "decision-curve", "risk-distribution"))


def test_a_model_of_noise_is_not_recommended():
    conclusion = study_document(run(cohort_of(simulated(200, signal=0))), []).abstract[-1]
    assert "not fit for use" in conclusion.text


def test_the_flow_counts_every_row(frame, plain):
    flow = dict(exhibit(plain, "patients", "flow").table.to_numpy())
    assert (flow["Rows in the file"], flow["No outcome recorded"], flow["Patients analysed"]) == (900, 60, 840)
    assert (flow["With the outcome"], flow["Without it"]) == tuple(frame["low_mood"].value_counts()[[1, 0]])


def test_the_flow_does_not_count_an_ineligible_row_again(frame):
    study = run(cohort_of(frame, "low_mood", where=("ward = east",)))
    flow = dict(exhibit(study, "patients", "flow").table.to_numpy())
    east = frame[frame["ward"] == "east"]
    assert (flow["Eligible"], flow["Left out"]) == (len(east), east["low_mood"].isna().sum())


def test_with_follow_up_the_flow_and_table_1_hold_those_who_left(timed):
    table = followed(400)[0]
    ended = table.loc[table["years"] <= 5, "status"].value_counts()
    flow = dict(exhibit(timed, "patients", "flow").table.to_numpy())
    assert flow["Left follow-up early"] == ended[0]
    assert flow["Of those, died first or had another end"] == ended[2]
    columns = characteristics(timed.cohort).table.columns
    assert (columns[1], columns[-1]) == ("All (400)", f"Left follow-up early ({ended[0]})")
    assert f"({ended[0]}) left follow-up" in limits_of(timed)["Follow-up"]
    assert picture_width_mm(exhibit(timed, "follow-up", "incidence")) == TWO_COLUMNS_MM


def test_table_1_has_a_total_and_codes_in_words(frame, plain):
    table = exhibit(plain, "patients", "cohort")
    rows = rows_of(plain, "patients", "cohort")
    known = frame.dropna()
    women = (known["sex"] == 2).sum()
    assert (table.number, table.table.columns[1]) == ("Table 1", "All (840)")
    assert rows["sex: Female"][0] == f"{women} ({women / 840:.0%})"
    assert rows["smoker: Yes"][0].split()[0] == str(known["smoker"].sum())
    assert float(rows["x0"][0].split()[0]) == pytest.approx(known["x0"].median(), rel=0.01)
    assert {"sex: Female", "sex: Male"} <= rows_of(plain, "subgroups", "subgroups").keys()


def test_neither_the_total_nor_another_stage_gives_a_masked_count_away():
    frame = simulated(300, 2).assign(y=np.repeat([0, 1, 2], 100), ward=np.resize(["east", "west"], 300))
    frame.loc[200:296, "ward"] = "west"
    rows = characteristics(cohort_of(frame, stages=("0", "1", "2"))).texts().set_index("Input")
    assert rows.loc["ward: east"].tolist() == ["masked", "50 (50%)", "masked", "<5"]
    assert rows.loc["ward: west"].tolist() == ["masked", "50 (50%)", "masked", "masked"]


def test_numbers_at_risk_show_no_small_count_or_fall():
    at_risk = np.repeat([100, 98, 96, 60, 60, 3], 8)[:41].tolist()
    shown = shown_at_risk(at_risk)
    assert [shown[step] for step in LISTED] == [100, None, None, 60, 60, None]
    assert shown.count(None) == 41 - 3


def test_the_limits_are_this_studys_own(plain):
    limits = limits_of(plain)
    assert "60 of 900 rows (6.7%)" in limits["Dropped rows"]
    assert "for north, but" in limits["Subgroups"]
    assert "not been tested" in limits["External validation"]
    assert {"Follow-up", "Sample size", "Overruled findings", "Missing values"}.isdisjoint(limits)


def test_a_split_by_site_is_reported_as_one(plain):
    study = run(plain.cohort.without(["ward"]), quick(validation={"scheme": "site", "by": "ward", "folds": 2}))
    assert "Each value of 'ward' was held out in turn" in limits_of(study)["External validation"]
    assert "too few, or differ too much" in tripod(study)["23b"][1]


def test_an_overruled_finding_and_a_small_sample_are_limits():
    frame = simulated(120)
    study = run(cohort_of(frame.assign(marker=frame["y"] + frame["x3"] / 100), keep=("marker",)))
    limits = limits_of(study)
    assert "would have left out marker" in limits["Overruled findings"]
    assert "this many inputs need about" in limits["Sample size"]
    assert (probast(study)["Development 4.1"], probast(study)["Evaluation 4.2"]) == ("No", "Probably no")


def test_hyperparameters_are_the_final_models():
    parameters = {"classifier": {"extra_trees": {"n_estimators": 7}}}
    grids = {"classifier": {"extra_trees": {"min_samples_leaf": [3, 9]}}}
    study = run(cohort_of(simulated()), quick(classifier="extra_trees", tune=True, parameters=parameters, grids=grids))
    rows = rows_of(study, "model", "settings")
    chosen = study.candidate().parameters["classifier"]["min_samples_leaf"]
    assert rows["Classifier: min_samples_leaf"] == [f"{chosen} (tuned among 3, 9)"]
    assert rows["Classifier: n_estimators"] == ["7 (set in the recipe)"]
    assert rows["Fitted part: trees"][0].startswith("7 averaged trees")


def test_each_member_of_the_blend_is_listed_with_its_weight():
    study = run(cohort_of(simulated(120)), quick(classifier="blend", validation={"scheme": "holdout", "folds": 2}))
    members = [cells[0] for name, cells in rows_of(study, "model", "settings").items() if name.startswith("Fitted")]
    assert len(members) == len(study.pipeline.classifier.weights)
    assert sum(float(text.removeprefix("Weight ").split(";")[0]) for text in members) == pytest.approx(1, abs=0.03)


def test_tripod_has_every_sub_item_and_none_is_blank(plain):
    letters = {3: "abc", 5: "ab", 6: "abc", 8: "abc", 9: "abc", 12: "abcdefg", 18: "abcdef", 20: "abc"}
    letters |= {23: "ab", 27: "abc"}
    rows = tripod(plain)
    assert list(rows) == [f"{number}{letter}" for number in range(1, 28) for letter in letters.get(number, [""])]
    assert len(ITEMS) == 52
    assert all(answer for _, answer in rows.values())


def test_answers_by_whole_item_land_on_a_sub_item():
    study = clinml.load_study(ROOT / "tests" / "stored" / "format-1" / "study")
    study = replace(study, author_notes={str(number): f"Answer {number}." for number in range(1, 28)})
    rows = tripod(study)
    for number, key in {3: "3a", 5: "5a", 6: "6a", 8: "8a", 9: "9b", 12: "12c", 17: "17", 18: "18a", 27: "27b"}.items():
        assert rows[key][1].endswith(f"Answer {number}.")
    assert all(sum(f"Answer {number}." in text for _, text in rows.values()) == 1 for number in range(1, 28))
    assert "The answer at 18a" in rows["18b"][1]
    assert tripod(study, {"18a": "New."})["18a"] == ["Authors", "New."]
    assert tripod(study, {"18a": ""})["18a"][0] == "Open"
    assert tripod(replace(study, author_notes={"18a": "Old."}), {"18": "New."})["18a"][1] == "New."


@pytest.mark.parametrize(("notes", "cause"), [({"18g": "x"}, "not a TRIPOD"), ({"3": "x", "3a": "y"}, "given too")])
def test_an_answer_without_a_place_is_refused(plain, notes, cause):
    with pytest.raises(clinml.ClinmlError, match=cause):
        study_document(plain, [], notes)


def test_probast_follows_what_was_done(plain):
    answers = probast(plain)
    assert len(answers) == 12
    assert (answers["Development 4.4"], answers["Evaluation 4.6"]) == ("Not applicable", "Yes")
    assert answers["Development 4.3"] == "Probably no"  # over a twentieth of the rows were dropped
    picked = probast(clinml.with_threshold(plain, "risk", 0.2))
    assert picked["Evaluation 4.5"] == picked["Evaluation 4.6"] == "No"


def test_categories_have_colours_in_shap(plain):
    clouds = {layer.name: layer for layer in explanation.shap_beeswarm(importance.shap_values(plain)).chart.layers}
    colours = {clouds[f"ward: {ward}"].colour for ward in ("east", "north", "west")}
    assert len(colours - {REFERENCE}) == 3
    assert clouds["sex: Female"].colour != clouds["sex: Male"].colour
    assert set(importance.shap_values(plain).query("feature == 'smoker'")["rank"]) == {0, 1}


def test_real_events_are_drawn_over_synthetic_rows():
    kinds = pd.DataFrame({"kind": ["Real, no event", "Real, event", "Synthetic"]})
    check = SyntheticCheck("smote", Outcome("y"), kinds, pd.DataFrame(), pd.DataFrame(), kinds.assign(x=1.0, y=1.0))
    *below, top = synthetic.tsne(check).chart.layers
    assert (top.name, top.faint, [layer.faint for layer in below]) == ("Real, event", False, [True, True])


def test_no_figure_is_empty():
    frame = simulated()
    frame.loc[:1, "x0"] = np.nan  # too few gaps to be shown
    missing = exhibit(run(cohort_of(frame)), "patients", "missing")
    assert (missing.has_figure, missing.has_printed_table) == (False, True)
    flat = Exhibit("flat", "Flat", "", chart=Chart(Axis(), Axis(), [Bars([0, np.nan], [0, 1])]))
    assert not flat.has_figure
    assert "nothing to draw" in flat.reading


def test_a_wide_table_is_explained_by_the_inputs_that_matter():
    frame = simulated(500, importance.WIDE + 10, signal=1.3)
    study = run(cohort_of(frame), quick(validation=NESTED))
    values = importance.shap_values(study)
    assert values["feature"].nunique() == importance.SHORTLIST
    assert set(values["shap"].abs().groupby(values["feature"]).mean().nlargest(2).index) == {"x0", "x1"}
    assert set(importance.permutation_importance(study)["feature"][:2]) == {"x0", "x1"}


def test_the_card_gives_a_flag_in_words(plain):
    card, _ = in_full(clinml.screening_model(run(plain.cohort, quick(classifier="points"))))
    lines = card.texts().replace("", None).ffill()
    assert set(lines.loc[lines["Input"] == "smoker", "Value"]) == {"No", "Yes", "not known"}


def test_the_calculator_tells_of_competing_death_and_the_look_back(tmp_path):
    extraction = clinml.extract_table(clinml.write_linked_sample(tmp_path / "linked"))
    study = run(clinml.make_cohort(extraction.table(), extraction.roles))
    days = clinml.Definition.from_toml(study.cohort.origin.definition).measurements[0].lookback_days
    page = export_bytes(clinml.screening_model(study), "html").decode()
    assert "unless something else comes first (death)" in page
    assert f"in the {days:g} days up to and including the day of screening" in page


def test_a_follow_up_report_describes_the_model_that_was_fitted():
    roles = {"time": "years", "horizon": 5, "competing": "2", "outcome_name": "stroke"}
    study = run(cohort_of(followed(200)[0], "status", **roles), quick(classifier="blend"))
    methods = next(each.text for each in abstract(study) if each.heading == "Methods")
    assert "as a competing event" in methods and "hazards" in methods and "networks" not in methods
    paragraphs = study_document(study, ["methods"]).sections[0].paragraphs
    assert "stroke within 5 years, which is 1 in the column 'status'" in " ".join(each.text for each in paragraphs)


def test_a_threshold_that_refers_nearly_everyone_is_a_limit():
    study = run(cohort_of(simulated(400, 3, 0.3)), quick())
    code = "threshold-no-better-than-chance"
    assert code not in codes(clinml.study_results(study).findings)
    assert code in codes(clinml.study_results(clinml.with_threshold(study, "risk", 0.001)).findings)
