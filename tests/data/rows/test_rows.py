"""What a row is: a visit, an endpoint, a copy, or made up. All cohorts are synthetic."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE

import clinml
from clinml.base import OpenQuestions
from clinml.reporting.text import sentences
from tests.support import cohort_of, run

SEEDS = st.integers(0, 2**32 - 1)
FIVE_YEARS = {"horizon": 5, "time_unit": "years"}


def followed(seed=0, count=300):
    random = np.random.default_rng(seed)
    onset, end = random.exponential(14, count), np.minimum(random.exponential(12, count), 9)
    return pd.DataFrame(
        {
            "patient_id": [f"P{number:04}" for number in range(count)],
            "age": random.normal(72, 7, count).round(),
            "sex": random.choice(["F", "M"], count),
            "years": np.minimum(onset, end).round(3).clip(0.01),
            "y": (onset <= end) * 1,
        }
    )


def yearly(people, after=0):
    """A row for each yearly visit, and ``after`` more for those who had the event."""
    rows = people.loc[people.index.repeat(np.ceil(people["years"]).astype(int) + after * people["y"])]
    rows = rows.assign(visit=rows.groupby("patient_id").cumcount()).reset_index(drop=True)
    return rows.assign(MMSE=np.random.default_rng(1).integers(18, 31, len(rows)))


def as_intervals(rows):
    stop = np.minimum(rows["visit"] + 1, rows["years"])
    return rows.assign(stop=stop, y=rows["y"] * (stop == rows["years"])).drop(columns="years")


def questions(frame, outcome="y", **roles):
    inspection = clinml.inspect_table(clinml.read_table(frame), clinml.Roles(outcome, known="all", **roles))
    return {question.code: question for question in inspection.questions}


def answered(frame, code, number, outcome="y", **roles):
    answer = questions(frame, outcome, **roles)[code].answers[number]
    said = clinml.Choices(clinml.Roles(outcome, known="all", **roles)).answered(answer)
    assert clinml.Choices.from_toml(said.to_toml()) == said
    return clinml.make_cohort(clinml.read_table(frame), said.roles)


def follow_up_of(cohort):
    return sorted(zip(cohort.ids, cohort.target.time.round(6), cohort.target.status, strict=True))


@settings(max_examples=6)
@given(SEEDS, st.booleans(), st.booleans())
def test_visits_give_the_same_follow_up_in_either_layout_in_any_order_under_any_headers(seed, intervals, blind):
    people = followed(seed)
    visits = yearly(people)
    rows = as_intervals(visits) if intervals else yearly(people, after=2)
    rows = rows.sample(frac=1, random_state=0).reset_index(drop=True)
    time = "stop" if intervals else "years"
    if blind:
        rows, time = rows.rename(columns={time: "q1", "visit": "q2"}), "q1"
    first, each = (answered(rows, "visits", number, time=time, **FIVE_YEARS) for number in (0, 1))
    assert follow_up_of(first) == sorted(zip(people["patient_id"], people["years"], people["y"], strict=True))
    left = (visits["years"] - visits["visit"]).round(6)
    assert follow_up_of(each) == sorted(zip(visits["patient_id"], left, visits["y"], strict=True))
    assert [input.name for input in each.inputs] == ["age", "sex", "MMSE"]


def test_a_diagnosis_at_each_dated_visit():
    rows = yearly(followed(), after=2)
    rows = rows.assign(y=rows["y"] * (rows["visit"] >= rows["years"]))
    rows["seen"] = (pd.Timestamp("2010-01-15") + pd.to_timedelta(rows["visit"] * 365, "D")).dt.strftime("%Y-%m-%d")
    cohort = answered(rows.drop(columns=["years", "visit"]), "visits", 0, time="seen", horizon=3, horizon_unit="years")
    ends = (
        rows[rows["y"] == 1]
        .groupby("patient_id")["visit"]
        .min()
        .combine_first(rows.groupby("patient_id")["visit"].max())
    )
    assert dict(zip(cohort.ids, cohort.target.time, strict=True)) == pytest.approx(
        (ends[ends > 0] * 365 / 365.25).to_dict()
    )
    assert str(cohort.outcome) == "y within 3 years"


def test_rows_that_already_count_from_their_visit_get_no_question():
    rows = yearly(followed())
    assert questions(rows, time="years", start="visit", **FIVE_YEARS) == {}
    assert questions(rows.assign(years=rows["years"] - rows["visit"]), time="years", **FIVE_YEARS) == {}


def test_visits_in_another_unit_are_not_taken_as_the_start():
    rows = yearly(followed())
    rows["years"] *= 365.25
    first, any_visit, _ = questions(rows.rename(columns={"years": "days"}), time="days", horizon=1826)["visits"].answers
    assert "start" not in first.settings
    assert not any_visit.settings


CHANGE = "Change in MMSE since the first visit"
ANY_VISIT = {"time": "years", "start": "visit", "visits": "any", "changes": "MMSE", **FIVE_YEARS}


@settings(max_examples=5)
@given(SEEDS)
def test_a_change_is_from_the_first_result_and_no_later_visit_reaches_it(seed):
    rows = yearly(followed(seed))
    rows["MMSE"] = rows["MMSE"].mask(np.random.default_rng(seed).random(len(rows)) < 0.2)
    first = rows.groupby("patient_id")["MMSE"].transform(
        lambda values: values.expanding().apply(lambda so_far: so_far.dropna().iloc[0]).shift()
    )
    cohort = cohort_of(rows, **ANY_VISIT)
    assert cohort.frame[CHANGE].to_numpy() == pytest.approx((rows["MMSE"] - first).to_numpy(), nan_ok=True)


def test_people_are_counted_as_people_and_a_new_file_of_visits_gets_its_changes():
    people = followed()
    study = run(cohort_of(yearly(people), **ANY_VISIT))
    assert f"{people['y'].sum()} patients had the outcome" in sentences.patients(clinml.study_results(study))
    model = clinml.screening_model(study)
    other = yearly(followed(5).assign(patient_id=lambda frame: "N" + frame["patient_id"]), after=2)
    by_hand = (other["MMSE"] - other.groupby("patient_id")["MMSE"].transform("first")).where(other["visit"] > 0)
    risks = [
        clinml.screen_table(model, clinml.read_table(frame)).frame()["risk"]
        for frame in (other, other.assign(**{CHANGE: by_hand}))
    ]
    assert risks[0].tolist() == risks[1].tolist()
    assert (
        clinml.validate_model(model, clinml.read_table(other)).results.rows == (other["visit"] < other["years"]).sum()
    )


def test_rows_from_after_the_event():
    people = followed().assign(onset=np.random.default_rng(0).integers(0, 9, 300))
    rows = people.loc[people.index.repeat(5)].drop(columns="years").reset_index(drop=True)
    rows = rows.assign(window=np.tile(["0-2", "2-4", "4-6", "6-12", "12+"], 300), pulse=np.arange(1500) % 37 + 60)
    rows["y"] = (np.tile(np.arange(5), 300) >= rows.pop("onset")) * 1
    cohort = answered(rows, "rows-after-event", 0)
    assert cohort.y.tolist() == (people["onset"][people["onset"] > 0] < 5).tolist()


def test_stacked_endpoints():
    people = followed()
    rows = pd.concat(
        [people.assign(kind="OS"), followed(1)[["years", "y"]].join(people.iloc[:, :3]).assign(kind="PFS")]
    )
    cohort = answered(rows.reset_index(drop=True), "stacked-endpoints", 0, time="years", **FIVE_YEARS)
    assert follow_up_of(cohort) == sorted(zip(people["patient_id"], people["years"], people["y"], strict=True))


@pytest.mark.parametrize("header", ["CNSR", "q"])
def test_a_flag_in_which_1_means_censored(header):
    people = followed()
    frame = people.assign(**{header: 1 - people["y"]}).drop(columns="y")
    assert (
        answered(frame, "event-label", 0, header, time="years", **FIVE_YEARS).target.status.tolist()
        == people["y"].tolist()
    )
    assert questions(people, time="years", **FIVE_YEARS) == {}


def test_patients_who_were_ill_at_time_zero():
    people = followed()
    people.loc[:39, ["years", "y"]] = 0, 1
    cohort = answered(people, "ill-at-start", 0, time="years", **FIVE_YEARS)
    assert [(step.reason, step.left_out) for step in cohort.dropped] == [("Had the outcome when follow-up began", 40)]
    assert questions(people.rename(columns={"y": "died"}), "died", time="years", **FIVE_YEARS) == {}


def test_the_horizon_has_a_unit_of_its_own():
    frame = followed().assign(months=lambda people: people.pop("years") * 12).drop(columns="years", errors="ignore")
    cohort = cohort_of(frame, time="months", horizon=5, horizon_unit="years")
    assert (cohort.target.horizon, str(cohort.outcome)) == (pytest.approx(60), "y within 5 years")
    assert answered(frame, "time-unit", 0, time="months", **FIVE_YEARS).target.horizon == pytest.approx(60)


def test_a_run_lists_every_open_question_at_once():
    rows = yearly(followed().assign(died=lambda people: (1 - people["y"]) * (people.index % 5 == 0)))
    rows = rows.rename(columns={"years": "futime"}).assign(sepsis=rows["y"] * (rows["MMSE"] % 2) + (rows["MMSE"] == 20))
    with pytest.raises(OpenQuestions) as stop:
        clinml.make_cohort(clinml.read_table(rows), clinml.Roles("y"))
    codes = [question.code for question in stop.value.questions]
    assert list(dict.fromkeys(codes)) == ["left-early", "visits", "death-as-censored", "known-at-screening"]


def test_a_rare_999_is_asked_about():
    people = followed().assign(score=[999, *np.random.default_rng(0).integers(20, 90, 299)])
    assert np.isnan(answered(people, "rare-code", 0, time="").frame["score"][0])
    assert answered(people, "rare-code", 1, time="").frame["score"][0] == 999


def measured(random, count, width=8):
    frame = pd.DataFrame(random.normal(50, 10, (count, width)) + random.normal(0, 8, (count, 1))).add_prefix("m_")
    return frame, random.binomial(1, 0.15, count)


@settings(max_examples=8)
@given(SEEDS, st.sampled_from([0, 1, 5]))
def test_oversampled_rows_are_found_even_when_rounded_and_real_rows_are_not(seed, decimals):
    frame, y = measured(np.random.default_rng(seed), 600, 12)
    assert questions(frame.round(decimals).assign(y=y)) == {}
    frame, y = SMOTE(random_state=0).fit_resample(frame, y)
    made_up = frame.round(decimals).assign(y=y).sample(frac=1, random_state=0).reset_index(drop=True)
    assert "oversampled" in questions(made_up)
    assert "oversampled" not in questions(made_up, real_rows=True)


@settings(max_examples=6)
@given(SEEDS, st.integers(2, 10), st.booleans())
def test_stacked_imputations_are_found_with_or_without_their_number(seed, copies, is_numbered):
    random = np.random.default_rng(seed)
    frame, y = measured(random, 200, 4)
    gaps = (random.random(frame.shape) < 0.25) & (np.arange(4) > 0)
    stack = pd.concat([frame.mask(gaps, measured(random, 200, 4)[0]).round().assign(y=y, q=n) for n in range(copies)])
    stack = stack.sample(frac=1, random_state=0).reset_index(drop=True)
    if is_numbered:
        assert len(answered(stack, "stacked-copies", 0)) == 200
    else:
        assert f"{copies} times" in questions(stack.drop(columns="q"))["stacked-copies"].sentence
