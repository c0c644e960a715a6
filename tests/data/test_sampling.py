"""What in a file says that its patients are not everyone who came."""

import numpy as np
import pandas as pd
import pytest

import clinml
from clinml.data.sampling import WAYS
from tests.support import cli, codes, cohort_of, followed, run, simulated

ROWS = 301
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.lognormal(8, 0.7, ROWS).round(1)


def signs_of(frame, **roles):
    return clinml.inspect_table(clinml.read_table(frame), clinml.Roles("y", **roles)).signs


def matched(header):
    frame = simulated(ROWS).assign(y=(np.arange(ROWS) % 3 == 0).astype(int))
    return frame.assign(**{header: np.arange(ROWS) // 3})


@pytest.mark.parametrize(
    "header", ["WTMEC2YR", "weight", "sampling_weight", "SampleWgt", "_LLCPWT", "ipw", "Stichprobengewicht"]
)
def test_weights_are_asked_about_and_are_no_input(header):
    frame = simulated(ROWS).assign(**{header: WEIGHTS}, SDMVPSU=np.arange(ROWS) % 2, SDMVSTRA=np.arange(ROWS) % 7)
    assert signs_of(frame).question.answers[-1].settings == {
        "weight": header,
        "cluster": "SDMVPSU",
        "stratum": "SDMVSTRA",
    }
    cohort = cohort_of(frame, prevalence="")
    assert [each.name for each in cohort.inputs] == ["x0", "x1", "x2", "x3"]
    assert "sampling-overruled" in codes(cohort.findings)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("weight", RANDOM.normal(75, 15, ROWS).round()),
        ("weight", RANDOM.uniform(500, 4_500, ROWS).round()),
        ("wt", RANDOM.uniform(0.5, 4.5, ROWS).round(1)),
        ("birth_weight", WEIGHTS),
        ("final weight", RANDOM.normal(75, 15, ROWS).round()),
        ("cluster", np.arange(ROWS) % 4),
        ("stratum", np.arange(ROWS) % 3),
        ("hla_match", np.arange(ROWS) % 7),
        ("patient", np.arange(ROWS) // 3),
    ],
)
def test_a_measurement_is_no_sign(header, values):
    assert signs_of(simulated(ROWS).assign(**{header: values})).question is None


@pytest.mark.parametrize("header", ["match_set", "PairID", "stratum", "grp"])
def test_sets_are_found_by_their_header_or_by_their_cases(header):
    assert signs_of(matched(header)).question.columns == (header,)
    assert signs_of(matched(header), prevalence=0.1).question
    assert "how many have" in signs_of(matched(header), matched=header).question.sentence
    assert signs_of(matched(header), matched=header, prevalence=0.1).question is None


def test_chosen_cases_are_found_by_their_labels_or_by_an_exact_ratio():
    frame = simulated(ROWS)
    assert signs_of(frame.assign(y=frame["y"].map({0: "Control", 1: "Case"}))).question
    assert signs_of(frame.assign(y=frame["y"].map({0: "Control", 1: "Impaired"}))).question is None
    assert "exactly 3 times as many" in signs_of(simulated(400, events=0.25)).question.sentence
    assert signs_of(simulated(400).assign(y=np.arange(400)), above="75%").question is None


@pytest.mark.parametrize("way", WAYS)
def test_each_way_is_open_until_it_has_what_it_needs(way):
    frame = matched("match_set").assign(survey_weight=WEIGHTS)
    settings = signs_of(frame).settings(way)
    assert signs_of(frame, **settings).way == way
    needs_share = way in ("cases", "matched")
    assert (signs_of(frame, **settings).question is not None) == needs_share
    assert not needs_share or signs_of(frame, **settings | {"prevalence": "6%"}).question is None


def test_run_stops_until_it_is_answered_and_a_recipes_prevalence_answers_it(tmp_path):
    simulated(200, events=0.5).to_csv(tmp_path / "chosen.csv", index=False)
    command = ("run", tmp_path / "chosen.csv", "--outcome", "y", "--jobs", 1, "--out")
    status, _, errors = cli(*command, tmp_path / "stopped")
    assert (status, "How were these patients chosen?" in errors, "--prevalence P" in errors) == (2, True, True)
    (tmp_path / "recipe.toml").write_text('classifier = "lda"\nprevalence = 0.1')
    status, out, _ = cli(*command, tmp_path / "stated", "--recipe", tmp_path / "recipe.toml")
    assert (status, "10 in 100" in out) == (0, True)
    status, out, _ = cli(*command, tmp_path / "own", "--recipe", tmp_path / "recipe.toml", "--prevalence", "")
    assert (status, "10 in 100" in out) == (0, False)


def test_weights_are_no_follow_up_time_and_equal_rows_join_no_clusters():
    frame = simulated(ROWS).assign(WTINT2YR=WEIGHTS, WTMEC2YR=WEIGHTS + 90, psu=np.arange(ROWS) % 10)
    frame.loc[1, ["x0", "x1", "x2", "x3", "y"]] = frame.loc[0]
    frame.loc[frame["y"] == 1, ["WTINT2YR", "WTMEC2YR"]] *= 4
    questions = clinml.inspect_table(clinml.read_table(frame), clinml.Roles("y")).questions
    assert codes(question for question in questions if question.stops) == ["how-chosen"]
    assert "weight" not in {role for role, name in signs_of(frame).settings("survey").items() if name}
    assert len(cohort_of(frame, weight="WTMEC2YR", cluster="psu").target.sampling.strata) == 10


def test_an_exact_ratio_is_a_sign_with_follow_up_too(tmp_path):
    frame, truth = followed(9_000)
    frame = frame.assign(y=(frame.pop("status") == 1).astype(int), risk=truth).groupby("y").head(300)
    assert "exactly as many" in signs_of(frame, time="years", horizon=5, known="all").question.sentence
    frame.to_csv(tmp_path / "chosen.csv", index=False)
    given = ("--outcome", "y", "--risk", "risk", "--threshold", 0.2, "--time", "years", "--horizon", 5)
    assert "exactly as many" in "".join(cli("metrics", tmp_path / "chosen.csv", *given)[1:])


def test_what_a_matched_set_shares_is_no_patients_id():
    frame = matched("trio")[:300]
    frame = frame.assign(age=50 + frame["trio"] // 2 * 7 % 40, pooled=frame["trio"] // 2 + 1)
    cohort = cohort_of(frame, matched="trio", prevalence=0.1)
    assert cohort.patients == 300
    assert [each.name for each in clinml.study_results(run(cohort)).baselines] == ["logistic"]  # and not age alone


@pytest.mark.parametrize("start", ["visit_age", "entry_age"])
def test_an_age_from_which_follow_up_starts_is_the_patients_age(start):
    frame = followed(300)[0].rename_axis("patient_id").reset_index()
    first = (70 + 5 * frame["x3"]).round(1)
    frame = frame.assign(end_age=first + 1 + frame.pop("years"), status=frame["status"] % 2)
    visits = pd.concat([frame.assign(**{start: first + later}) for later in (0, 1)])
    cohort = cohort_of(visits, "status", time="end_age", start=start, horizon=5, visits="any")
    assert {each.name: each.analyte for each in cohort.inputs}[start] == "age"
