"""What is surely later stays out, clinml asks about the rest, and honest inputs stay in. All cohorts are synthetic."""

import json
import string

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

import clinml
from clinml.reporting.document import study_document
from tests.support import ROOT, simulated, succeed

CASES = ROOT / "tests" / "cases"
SEEDS = st.integers(0, 2**32 - 1)


def baseline(random, rows):
    """Columns of the shapes that baseline data have, and a risk that depends on them."""
    frame = pd.DataFrame(
        {
            "bell": random.normal(60, 9, rows).round(),
            "skewed": random.lognormal(1, 0.8, rows).round(2),
            "narrow": random.normal(140, 3, rows).round(),
            "count": random.poisson(2, rows),
            "history": random.binomial(1, 0.3, rows),
            "grade": random.integers(1, 4, rows),
        }
    )
    risk = (frame["bell"] - 60) / 15 + 0.4 * np.log(frame["skewed"]) + 0.5 * frame["history"]
    return frame, (risk - risk.mean()).to_numpy()


def followed_up(random, rows=800):
    """Relapse and death in days, with staggered entry. A relapse hastens death."""
    frame, risk = baseline(random, rows)
    closed = random.uniform(1500, 4000, rows)
    relapse = random.exponential(4000 * np.exp(-risk))
    death = np.minimum(random.exponential(9000 * np.exp(-risk)), relapse + random.exponential(1500, rows))
    end = np.minimum(death, closed)
    later = pd.DataFrame(
        {
            "to_relapse": np.ceil(np.minimum(relapse, end)),
            "relapsed": (relapse < end) * 1,
            "to_end": np.ceil(end),
            "died": (death < closed) * 1,
        }
    )
    return frame, later


def gibberish(random, names):
    letters = list(set(string.ascii_lowercase) - set("aeioudt"))
    return {name: "q" + "".join(random.choice(sorted(letters), 6)) for name in names}


def inspected(frame, outcome="y", **roles):
    return clinml.inspect_table(clinml.read_table(frame), clinml.Roles(outcome, **roles))


def inputs_of(frame, outcome="y", **roles):
    return [each.column.name for each in inspected(frame, outcome, **roles).columns if each.role == "input"]


def doubts_of(frame, outcome="y", **roles):
    return {doubt.column: doubt.code for doubt in inspected(frame, outcome, **roles).doubts}


def asked(frame, outcome="y", **roles):
    """Whether each question stops a run, by its columns."""
    questions = inspected(frame, outcome, **roles).questions
    return {each.columns: each.stops for each in questions if each.code == "known-at-screening"}


@pytest.mark.parametrize("seed", range(4))
def test_to_answer_yes_brings_no_new_question(seed):
    frame = simulated(400, 12, seed=seed)
    listed = [name for names in asked(frame) for name in names]
    assert listed and not asked(frame, keep=listed)


def interviewed(frame, later, outcome="y"):
    """The inputs, once a user who knows which columns are ``later`` has answered only what was asked."""
    said = {"keep": [], "exclude": []}
    while questions := asked(frame, outcome, time="", **said):
        for name in (name for columns in questions for name in columns):
            said["exclude" if name in later else "keep"].append(name)
    return inputs_of(frame, outcome, time="", **said)


def plain_auc(frame, inputs, outcome="y"):
    model = make_pipeline(QuantileTransformer(n_quantiles=100), LogisticRegression())
    return cross_val_score(model, frame[inputs], frame[outcome], scoring="roc_auc").mean()


@settings(max_examples=12)
@given(SEEDS, st.sampled_from(["died", "relapsed"]), st.sampled_from([1, 30.4, 365.25]), st.booleans())
def test_planted_follow_up_stops_a_run_and_the_answers_make_it_honest_under_any_headers(
    seed, outcome, days_in_unit, later_first
):
    random = np.random.default_rng(seed)
    frame, later = followed_up(random)
    later[["to_relapse", "to_end"]] = (later[["to_relapse", "to_end"]] / days_in_unit).round(3)
    whole = pd.concat([later, frame] if later_first else [frame, later], axis=1)
    names = gibberish(random, whole)
    blind = whole.rename(columns=names)
    assert any(asked(blind, names[outcome]).values())
    honest = [names[name] for name in frame]
    inputs = interviewed(blind, [names[name] for name in later], names[outcome])
    assert set(honest) <= set(inputs)
    assert plain_auc(blind, inputs, names[outcome]) < plain_auc(blind, honest, names[outcome]) + 0.02


@settings(max_examples=25)
@given(SEEDS, st.integers(8, 25), st.sampled_from([200, 600]))
def test_a_strong_honest_cohort_loses_no_input(seed, width, rows):
    """Many measurements of one disease process, bell-shaped or skewed, rising or falling with it."""
    random = np.random.default_rng(seed)
    y = random.binomial(1, 0.35, rows)
    process = 2.5 * y + random.normal(size=rows)
    columns = {}
    for at in range(width):
        value = random.choice([-1, 1]) * random.uniform(0.5, 1) * process + 0.7 * random.normal(size=rows)
        scale = 10.0 ** random.integers(0, 3)
        columns[at] = (scale * (np.exp(0.3 * value) if at % 2 else 10 + value)).round(3)
    frame = pd.DataFrame(columns).rename(columns=gibberish(random, columns))
    assert inputs_of(frame.assign(y=y)) == list(frame)


@pytest.mark.parametrize("event", [0, 1])
def test_the_cytology_table_loses_no_input(event):
    assert len(inputs_of(load_breast_cancer(as_frame=True).frame, "target", positive=event)) == 30


def test_ages_at_entry_and_exit_under_any_headers():
    random = np.random.default_rng(0)
    entry = random.normal(70, 7, 600).round(1)
    death = random.exponential(12 * np.exp((70 - entry) / 12))
    closed = random.uniform(4, 10, 600)
    frame = pd.DataFrame({"p": entry, "q": (entry + np.minimum(death, closed)).round(1), "y": (death < closed) * 1})
    assert asked(frame)[("q",)]
    assert inspected(frame).own_time.start == "p"


def test_a_cohort_with_many_endpoints_and_one_closing_date():
    """The layout of a heart study: all flags, then all times, which are 8,766 days for most."""
    random = np.random.default_rng(1)
    frame, risk = baseline(random, 3000)
    death = random.exponential(22_000 * np.exp(-risk))
    onsets = {name: random.exponential(45_000 * np.exp(-risk)) for name in ("ANGINA", "HOSPMI", "STROKE")}
    onsets["CVD"] = np.minimum(onsets["HOSPMI"], onsets["STROKE"])
    onsets["HYPERTEN"] = random.exponential(9000, 3000) * random.binomial(1, 0.7, 3000)
    end = np.minimum(death, 8766)
    flags = {"DEATH": (death < 8766) * 1} | {name: (day < end) * 1 for name, day in onsets.items()}
    times = {f"K{at}": np.minimum(day, end).round() for at, day in enumerate([*onsets.values(), end])}
    for outcome in ("CVD", "DEATH", "ANGINA"):
        whole = frame.assign(**flags, **times)
        inputs = interviewed(whole, [*flags, *times], outcome)
        assert plain_auc(whole, inputs, outcome) == pytest.approx(plain_auc(whole, list(frame), outcome), abs=0.015)


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    age = random.normal(70, 7, 600).round()
    y = random.binomial(1, expit((age - 74) / 8))
    return random, pd.DataFrame({"age": age, "x": random.normal(size=600).round(3), "y": y})


def test_the_age_on_a_later_day_is_asked_about_and_the_age_at_onset_is_not(people):
    random, frame = people
    frame["age_dx"] = frame["age"] + random.uniform(0, 12, 600).round(1)
    frame["age_started_smoking"] = random.integers(12, 30, 600)
    assert asked(frame)[("age_dx",)]
    assert "age_started_smoking" not in inspected(frame).hints


def test_an_outcome_that_implies_this_one_is_asked_about_and_a_copy_is_out_but_an_arm_stays(people):
    random, frame = people
    frame["early"] = frame["y"] * random.binomial(1, 0.4, 600)
    frame["ever_after"] = frame["y"]
    frame["wider"] = np.maximum(frame["y"], random.binomial(1, 0.4, 600))
    frame.insert(0, "arm", np.where(random.random(600) < 0.3 + 0.4 * frame["y"], "placebo", "drug"))
    assert asked(frame)[("early",)]
    assert doubts_of(frame) == {"ever_after": "leak"}
    assert interviewed(frame, ["early", "wider"]) == ["arm", "age", "x"]


@pytest.mark.parametrize("name", ["Total charges", "hospital_cost", "discharge_destination", "cause_of_death"])
def test_the_record_of_the_stay_is_left_out(people, name):
    random, frame = people
    assert list(doubts_of(frame.assign(**{name: random.integers(1, 5, 600)}))) == [name]


@pytest.mark.parametrize("name", ["AdjRadTherapy", "red_cell_width", "prior_stroke", "family_history_death", "CD68T"])
def test_headers_that_only_look_later_stay(people, name):
    random, frame = people
    assert doubts_of(frame.assign(**{name: random.integers(0, 2, 600)})) == {}


def test_a_duration_before_screening_stays_beside_its_flag(people):
    random, frame = people
    frame["smoke"] = random.binomial(1, 0.4, 600)
    frame["smoke_years"] = frame["smoke"] * random.integers(1, 50, 600)
    assert doubts_of(frame) == {}


@pytest.mark.parametrize("positive", [("Demented",), ("Demented", "Converted"), ("Converted",)])
def test_a_defining_scale_is_left_out_however_the_labels_are_placed(people, positive):
    random, frame = people
    frame["y"] = random.choice(["Demented", "Converted", "Nondemented"], 600)
    frame["CDR"] = np.where(frame["y"] == "Nondemented", 0, random.choice([0, 0.5, 1], 600, p=[0.2, 0.5, 0.3]))
    assert doubts_of(frame, positive=positive) == {"CDR": "defines-outcome"}


def test_strong_known_measurements_stay(people):
    random, frame = people
    frame["MMSE"] = (28 - 6 * frame["y"] + random.normal(0, 2.2, 600)).round().clip(0, 30)  # an AUC near 0.97
    assert doubts_of(frame) == {}


def test_a_nearly_perfect_model_that_rests_on_a_difference_is_asked_about(people):
    random, frame = people
    frame["first"] = random.normal(0, 10, 600).round(2)
    frame["second"] = (frame["first"] + 4 * frame["y"] + random.normal(size=600)).round(2)
    assert doubts_of(frame) == {}
    assert ("second",) in asked(frame)


def test_the_record_of_redcap_forms_is_left_out():
    assert "diagnosis_complete" not in inputs_of(pd.read_csv(CASES / "redcap_flat.csv"), "dementia")


def test_everything_from_a_column_on():
    frame = simulated()
    assert inputs_of(frame, later_from="X2") == ["x0", "x1"]
    assert inputs_of(frame, later_from="x2", keep="x3") == ["x0", "x1", "x3"]


def test_inspect_and_run_print_one_list_and_the_report_states_it(tmp_path):
    frame, later = followed_up(np.random.default_rng(0), 400)
    later.columns = ["relapse_time", "relapsed", "futime", "died"]
    pd.concat([frame, later], axis=1).to_csv(tmp_path / "cohort.csv", index=False)
    options = [tmp_path / "cohort.csv", "--outcome", "died", "--keep", "relapsed", "--time", "", "--known", "all"]
    (tmp_path / "quick.toml").write_text('classifier = "lda"')
    shown = succeed("inspect", *options).splitlines()
    listed = shown[shown.index("Known on the day of screening? These are out until you say so, with --keep COL:") :]
    assert [line.split(":")[0].split() for line in listed[1:]] == [
        ["out", "relapse_time"],
        ["kept", "relapsed"],
        ["out", "futime"],
    ]
    printed = succeed("run", *options, "--recipe", tmp_path / "quick.toml", "--jobs", 1, "--out", tmp_path / "study")
    assert "\n".join(listed) in printed
    doubtful = json.loads(succeed("inspect", *options, "--json"))["doubtful"]
    assert doubtful == json.loads((tmp_path / "study" / "results.json").read_text())["doubtful"]
    page_one = " ".join(each.text for each in study_document(clinml.load_study(tmp_path / "study"), []).abstract)
    assert "only after screening: relapse_time, futime." in page_one
    assert "known in time: relapsed." in page_one
    findings = json.loads((tmp_path / "study" / "results.json").read_text())["findings"]
    assert any("They were not asked about one by one" in each["message"] for each in findings)


def test_a_duration_that_is_longer_with_the_outcome_stays(people):
    random, frame = people
    frame["diabetes_duration_years"] = random.gamma(2, 3 + 3 * frame["y"]).round()
    frame["length_of_stay_prior"] = random.poisson(4 + 2 * frame["y"])
    assert doubts_of(frame) == {}


def test_a_column_is_not_dropped_for_its_place(people):
    random, frame = people
    frame = frame.assign(
        death=random.integers(0, 2, 600), smoker=random.integers(0, 2, 600), los=random.gamma(2, 2, 600)
    )
    assert inputs_of(frame) == ["age", "x", "smoker"]


def test_a_score_that_starts_at_zero_is_an_input_and_stops_nothing(people):
    random, frame = people
    frame["self_care"] = (20 * random.beta(1.6 - 0.7 * frame["y"], 1)).round(2)
    assert asked(frame) == {("self_care",): False}
    cohort = clinml.make_cohort(clinml.read_table(frame), clinml.Roles("y"))
    assert "self_care" in [each.name for each in cohort.inputs]
    assert "The figures rest on 'self_care'" in next(each.sentence for each in cohort.findings if each.limits)


def test_a_complication_stops_a_run_only_where_the_outcome_is_a_later_event(people, tmp_path):
    random, frame = people
    frame["sepsis"] = random.binomial(1, 0.1 + 0.5 * frame["y"])
    assert asked(frame) == {("sepsis",): False}
    frame["y"] = np.where(frame["y"], "dead", "alive")
    with pytest.raises(clinml.ClinmlError, match=r"(?s)Was 'sepsis' known.*--keep sepsis.*--exclude sepsis"):
        clinml.make_cohort(clinml.read_table(frame), clinml.Roles("y"))
    assert asked(frame, known="all") == asked(frame, keep="sepsis") == asked(frame, exclude="sepsis") == {}
    frame.to_csv(tmp_path / "a.csv", index=False)
    (question,) = json.loads(succeed("inspect", tmp_path / "a.csv", "--outcome", "y", "--json"))["questions"]
    assert (question["code"], question["columns"]) == ("known-at-screening", ["sepsis"])


def test_labs_history_and_noise_get_no_question(people):
    random, frame = people
    frame = frame.assign(
        albumin=random.normal(4.2 - 0.3 * frame["y"], 0.3).round(1),
        current_smoker=random.binomial(1, 0.2 + 0.4 * frame["y"]),
        prior_stroke=random.binomial(1, 0.1 + 0.4 * frame["y"]),
        **{f"noise_{letter}": random.normal(size=600).round(2) for letter in "abcdefgh"},
    )
    assert inspected(frame.rename(columns={"y": "death"}), "death").questions == []


@pytest.mark.parametrize(
    ("first", "later"), [("BL.{}", "V3.{}"), ("{}-1", "{}+3"), ("r1{}", "r2{}"), ("{}_t0", "{}_t2")]
)
def test_a_family_is_one_question(people, first, later):
    random, frame = people
    for name, mean, spread in (("Albumin", 4.1, 0.3), ("Sodium", 140, 3)):
        frame[first.format(name)] = random.normal(mean, spread, 600).round(1)
        frame[later.format(name)] = random.normal(mean - spread * frame["y"], spread).round(1)
    assert asked(frame) == {(later.format("Albumin"), later.format("Sodium")): True}


def test_the_lab_behind_a_mark_is_recognised_but_not_taken_as_known(people):
    random, frame = people
    frame["Albumin+3"] = random.normal(41 - 4 * frame["y"], 3).round()
    frame["glucose_2h"] = random.normal(130, 20, 600).round()
    inputs = {each.column.name: each.input for each in inspected(frame).columns}
    assert (inputs["Albumin+3"].analyte, inputs["Albumin+3"].unit) == ("albumin", "g/L")
    assert inputs["glucose_2h"].analyte is None
    assert ("Albumin+3",) in asked(frame)


@pytest.mark.parametrize("header", ["RANDID", "q"])
@pytest.mark.parametrize("visits", [1, 3])
def test_an_id_is_no_input_in_any_order_of_rows(people, header, visits):
    random, frame = people
    frame = frame.assign(sex=random.choice(["F", "M"], 600), **{header: random.choice(9_999_999, 600, replace=False)})
    rows = frame.loc[frame.index.repeat(visits)].assign(x=random.normal(size=600 * visits).round(3))
    inspection = inspected(rows.sample(frac=1, random_state=0).reset_index(drop=True))
    assert [each.column.name for each in inspection.columns if each.role == "input"] == ["age", "x", "sex"]
    assert visits == 1 or inspection.id.name == header
