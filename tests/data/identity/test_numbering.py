"""IDs that start anew at each site."""

import numpy as np
import pandas as pd
import pytest

import clinml
from clinml.base import DataError, OpenQuestions, RecipeError
from clinml.study.design.recipe import Validation
from clinml.study.design.splits import outer_splits
from tests.support import cohort_of, patients, simulated


def numbered(frame, header="hospital"):
    """Three hospitals, each with the IDs 1 to 60."""
    return frame.assign(patient_id=np.tile(np.arange(1, 61), 3), **{header: np.repeat(["Aker", "Bern", "Cork"], 60)})


def sexes(size):
    return np.random.default_rng(0).choice(["F", "M"], size)


@pytest.mark.parametrize(("sex", "people"), [(sexes(180), 180), (np.tile(sexes(60), 3), 60)])
def test_the_sexes_settle_whether_shared_ids_are_one_person(sex, people):
    cohort = cohort_of(numbered(simulated(180)).assign(sex=sex))
    assert cohort.patients == len(set(cohort.groups)) == people


def test_shared_ids_are_asked_about_where_nothing_tells():
    frame = numbered(simulated(180))
    with pytest.raises(OpenQuestions, match="--shared-ids different"):
        cohort_of(frame)
    assert cohort_of(frame, shared_ids="different").patients == 180
    with pytest.raises(RecipeError, match="nobody to learn from"):
        outer_splits(cohort_of(frame, shared_ids="same"), Validation(scheme="site", by="hospital"), 0)


@pytest.mark.parametrize("header", ["hospital", "Group"])
def test_a_work_list_hides_nobody_behind_another(model, header):
    screened = clinml.screen_table(model, clinml.read_table(numbered(patients(180), header)))
    order = np.argsort(-screened.risk, kind="stable").tolist()
    first = clinml.work_list(model, screened, 4)
    second = clinml.work_list(model, screened, 4, [clinml.read_table(first.listed.frame())])
    assert ([*first.rows, *second.rows], first.repeated, second.left_out) == (order[:8], 0, 4)
    with pytest.raises(DataError, match="tells them apart"):
        clinml.work_list(model, screened, 4, [clinml.read_table(pd.DataFrame({"patient_id": [1, 2], "seen": "yes"}))])


@pytest.mark.parametrize("header", ["trust", "practice"])
def test_other_words_for_a_place_of_care(header):
    assert cohort_of(numbered(simulated(180), header).drop(columns="patient_id")).recruitment.site == header


@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5], [0, 1, 2], ["low", "medium", "high"]])
@pytest.mark.parametrize("header", ["trust", "Praxis"])
def test_a_score_or_a_site_is_asked_about(header, values):
    table = clinml.read_table(simulated(180).assign(**{header: np.resize(values, 180)}))
    with pytest.raises(DataError, match="or is it a score"):
        clinml.make_cohort(table, clinml.Roles("y", known="all"))
    (question,) = clinml.inspect_table(table, clinml.Roles("y", known="all")).questions
    cohorts = [clinml.make_cohort(table, clinml.Roles("y", known="all", **each.settings)) for each in question.answers]
    assert [each.recruitment.site for each in cohorts] == [header, None, None]
    assert [each.inputs[-1].name == header for each in cohorts] == [False, True, False]


def test_a_category_may_be_answered_to_be_the_site():
    random = np.random.default_rng(0)
    ill = random.random(300) < np.repeat([0.1, 0.5, 0.9], 100)
    frame = pd.DataFrame({"age": random.normal(60, 9, 300), "body": np.repeat(["Aker", "Bern", "Cork"], 100)})
    (question,) = clinml.inspect_table(clinml.read_table(frame.assign(ill=ill * 1)), clinml.Roles("ill")).questions
    assert question.answers[-1].option == "--site body"
