"""The dashboard never loses work, and never shows figures that belong to something else."""

import threading
import time
from dataclasses import replace

import pytest

import clinml
from clinml.base.errors import RecipeError
from clinml.evidence.results import own_validations
from clinml.storage.drafts import Upload
from clinml.storage.library import UNDO_SECONDS, Library
from clinml.storage.open_study import OpenStudy
from clinml.study.cache import TableCache
from clinml.ui.actions import data, design, library, models, training, visits
from clinml.ui.actions import study as actions
from clinml.ui.server import session
from clinml.ui.state.event_answer import EventAnswer
from clinml.ui.state.job import Job, JobQueue
from clinml.ui.state.workspace import Visitor, Workspace
from tests.support import patients
from tests.ui.test_pages import app, go, well, widget  # noqa: F401


@pytest.fixture(autouse=True)
def fit_in_this_process(monkeypatch):
    for module in (actions, training):
        monkeypatch.setattr(module, "host_workers", lambda: clinml.Workers(1))


@pytest.fixture
def folder(study, home):
    saved = replace(study, cache=TableCache())
    Library(home).add(saved)
    return saved.folder


def tab(home, folder=None):
    space = Workspace(Visitor(home, is_host=True))
    visits.pick_up(space)
    if folder:
        actions.open_folder(space, folder)
    return space


def upload(frame, name="cohort.csv"):
    return Upload(name, frame.to_csv(index=False).encode())


def validation(space, frame):
    return clinml.validate_model(space.model, replace(clinml.read_table(frame), source="site.csv"))


def wait(job):
    assert job.is_done(120)
    assert job.error is None


def text_of(app):  # noqa: F811
    shown = [each.value for each in (*app.markdown, *app.caption, *app.warning, *app.info)]
    return " ".join([*shown, *(each.proto.body for each in app.get("html"))]).replace("\u2060", "").replace("\\", "")


def test_two_tabs_keep_each_others_changes(home, folder):
    first, second = tab(home, folder), tab(home, folder)
    tested = validation(second, patients(1000)[600:])
    actions.set_note(first, "17", "Approved")
    actions.add_validation(second, tested)
    actions.use_threshold(first, first.recipe.threshold.changed(rule="risk", value=0.2))
    library.rename(second, folder, "Renamed")
    saved = clinml.load_study(folder)
    assert (saved.name, saved.author_notes, saved.final.threshold) == ("Renamed", {"17": "Approved"}, 0.2)
    assert [each.key for each in saved.validations] == [tested.results.key]
    actions.catch_up(second)
    assert second.recipe.threshold.rule == "risk"  # the Design page follows
    assert second.study_has_this_design


def test_changes_at_the_same_moment_are_all_saved(folder):
    def note(name):
        OpenStudy.load(folder).change(lambda now: replace(now, author_notes=now.author_notes | {name: "yes"}))

    threads = [threading.Thread(target=note, args=(name,)) for name in "1234"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(clinml.load_study(folder).author_notes) == list("1234")


def test_a_pick_is_applied_with_no_page_open_and_keeps_a_validation_made_meanwhile(home, folder, monkeypatch):
    space, may_end = tab(home, folder), threading.Event()
    refit = actions.refit_final
    monkeypatch.setattr(actions, "refit_final", lambda *given: may_end.wait(60) and refit(*given))
    other = next(name for name in space.study.finished if name != space.study.chosen)
    actions.pick(space, other)
    actions.add_validation(space, validation(space, patients(1000)[600:]))
    may_end.set()
    wait(space.revising)
    saved = clinml.load_study(folder)
    assert (saved.chosen, len(saved.validations), own_validations(saved)) == (other, 1, [])
    actions.catch_up(space)
    actions.design_on_panel(space, ["age", "sbp"])
    assert [each.choices for each in space.recipe.expand().values()] == [saved.candidate().choices]


def test_files_of_one_name_are_two_validations(home, folder):
    space = tab(home, folder)
    for rows in (slice(600, 1000), slice(1000, 1400), slice(600, 1000)):
        actions.add_validation(space, validation(space, patients(1400)[rows]))
    assert len(clinml.load_study(folder).validations) == 2
    actions.remove_validation(space, space.study.validations[0])
    assert len(clinml.load_study(folder).validations) == 1


def test_a_deletion_is_of_one_study_and_can_be_undone(home, folder, study, monkeypatch):
    Library(home).add(replace(study, cache=TableCache()))
    space, other_tab = tab(home, folder), tab(home, folder)
    for _ in range(2):
        library.delete(space, folder)
    actions.catch_up(other_tab)
    assert (len(space.library.studies()), space.study, other_tab.study) == (1, None, None)
    space.library.erase_expired()
    space.library.restore(space.library.deleted()[0].folder)
    assert clinml.load_study(folder).name == study.name
    library.delete(space, folder)
    later = time.time() + UNDO_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    space.library.erase_expired()
    assert len(list(home.rglob("data.parquet"))) == 1


def test_a_draft_outlasts_a_reload_and_training_until_it_is_discarded(home):
    space = tab(home)
    data.upload(space, upload(patients(200)))
    data.set_outcome(space, "dementia")
    data.set_input(space, "sbp", False)
    design.set_setting(space, "classifier", ["lda"])
    assert {path.stat().st_mode & 0o077 for path in (home, *home.rglob("*"))} == {0}
    again = tab(home)
    assert (again.cohort.digest, again.recipe) == (space.cohort.digest, space.recipe)
    training.start(again)
    wait(again.training)
    assert tab(home).roles == space.roles
    data.discard(space, space.draft.upload.key)
    assert not list(home.rglob("upload"))


def test_a_wrong_header_row_and_a_slip_lose_no_work(home):
    space = tab(home)
    data.upload(space, upload(patients(200)))
    data.set_outcome(space, "dementia")
    data.set_input(space, "sbp", False)
    said = space.roles
    data.reread(space, clinml.ReadOptions(header_row=3))
    assert space.roles == clinml.Roles()
    data.reread(space, clinml.ReadOptions())
    assert not data.can_undo(space)
    data.set_outcome(space, "sex")
    data.undo(space)
    assert space.roles == said


def test_an_open_study_goes_back_to_its_data_with_its_choices(home):
    space = tab(home)
    data.upload(space, file := upload(patients(200)))
    data.set_roles(space, outcome="dementia", exclude=("sbp",))
    design.set_setting(space, "classifier", ["lda"])
    training.start(space)
    wait(space.training)
    (saved,) = space.library.studies()
    data.set_roles(space, exclude=())
    for is_kept in (True, False):
        actions.open_folder(space, saved.folder)
        if is_kept:
            data.return_to(space, data.draft_of(space, space.borrowed))
        else:
            data.upload(space, file)
        assert (space.borrowed, space.roles.exclude, space.study_has_this_data) == (None, ("sbp",), True)
        data.discard(space, file.key)


def test_a_new_tab_goes_on_from_the_last_one_without_sharing_its_changes(home, folder):
    space = tab(home, folder)
    data.upload(space, upload(patients(200)))
    again = Workspace(space.visitor)
    visits.pick_up(again, space)
    assert (again.study.folder, again.borrowed, len(again.table)) == (folder, None, 200)
    models.use_patients(again.site, upload(patients(50)))
    assert space.site.upload is None


def test_a_site_is_offered_as_a_split_and_a_second_study_is_numbered(app, home):  # noqa: F811
    space = app.session_state["workspace"]
    data.upload(space, upload(patients(200).assign(site=["a", "b"] * 100)))
    data.set_outcome(space, "dementia")
    design.set_setting(space, "classifier", ["lda"])
    for is_on, by in ((True, "site"), (False, None)):
        go(app, "design").toggle[0].set_value(is_on).run()
        training.start(space)
        wait(space.training)
        training.collect(space)
        assert space.study.recipe.validation.by == by
    names = {saved.results.name for saved in Library(home).studies()}
    assert names == {"dementia in cohort, 20 inputs", "dementia in cohort, 20 inputs (2)"}


def test_a_new_file_starts_from_a_clean_design_and_can_reuse_what_fits(home):
    space = tab(home)
    data.upload(space, upload(patients(200).assign(site=["a", "b"] * 100)))
    data.set_outcome(space, "dementia")
    design.set_scheme(space, "site", "site")
    picked = space.recipe.threshold.changed(rule="youden", picked=True)
    design.use_recipe(space, space.recipe.changed(classifier="lda", subgroups=["site", "sbp"], threshold=picked))
    data.upload(space, upload(patients(300), "second.csv"))
    data.set_outcome(space, "dementia")
    assert space.recipe == clinml.preset()
    design.reuse_previous(space)
    reused = space.recipe
    assert (reused.classifier, reused.validation.by, reused.subgroups) == (("lda",), None, ("sbp",))
    assert (reused.threshold.rule, reused.threshold.picked) == ("youden", False)


def test_a_refused_setting_blocks_training_and_leaves_the_page_whole(app):  # noqa: F811
    widget(app.button, "Use this sample").click().run()
    widget(go(app, "design").multiselect, "Balance the classes with").set_value([]).run()
    assert ([error.value for error in app.error], widget(app.button, "Train and test").disabled) == (
        ["Choose at least one."],
        True,
    )
    with pytest.raises(RecipeError, match="correct the design"):
        training.start(app.session_state["workspace"])
    widget(app.selectbox, "Method").set_value("auto").run()
    assert widget(well(app).multiselect, "Balance the classes with").value == ["none"]


def test_a_hyperparameter_may_be_written_without_its_zero(home):
    space = tab(home)
    design.use_recipe(space, clinml.Recipe(classifier="svm_rbf"))
    design.set_hyperparameter(space, "classifier", "svm_rbf", "C", "Cost", ".5")
    assert space.recipe.parameters_of("classifier", "svm_rbf")["C"] == 0.5


def test_choosing_the_preset_again_resets_a_changed_design(app):  # noqa: F811
    widget(app.button, "Use this sample").click().run()
    widget(go(app, "design").number_input, "Seed").set_value(5).run()
    assert widget(app.selectbox, "Method").value is None
    widget(app.selectbox, "Method").set_value("auto").run()
    assert widget(well(app).number_input, "Seed").value == 0


def test_a_sites_coding_outlasts_a_page_switch_and_only_a_click_adds_it(app, folder):  # noqa: F811
    space = app.session_state["workspace"]
    actions.open_folder(space, folder)
    site = patients(1000)[600:]
    models.use_patients(space.site, upload(site.assign(dementia=1 - site["dementia"])))
    column = space.read("site", space.site.upload)["dementia"]
    models.set_event(space.site, replace(EventAnswer.of(column, clinml.Roles()), positive=("0",)))
    for page in ("validate", "results", "validate"):
        go(app, page)
        wait(space.jobs["site"][1])
    assert clinml.load_study(folder).validations == ()
    widget(go(app, "validate").button, "Add to the report").click().run()
    (saved,) = clinml.load_study(folder).validations
    assert saved.performance.auc == validation(space, site).results.performance.auc

    app.segmented_control[0].set_value("Update").run()
    widget(app.radio, "How far to update it").set_value("slope").run()
    assert "or more screens positive" in text_of(app)
    widget(app.button, "Use this model").click().run()
    assert "updated to cohort.csv" in space.model.name


def test_pages_follow_a_pick(app, folder):  # noqa: F811
    space = app.session_state["workspace"]
    actions.open_folder(space, folder)
    for name in sorted(space.study.finished, key=lambda name: name == space.study.chosen):
        go(app, "synthetic")
        actions.pick(space, name)
        wait(space.revising)
        is_resampled = "smote" in name
        assert widget(go(app, "synthetic").multiselect, "Resamplers to look at").value == ["smote"]
        assert ("without resampling" in text_of(app)) != is_resampled
        app.session_state["panel-leaderboard"] = True
        go(app, "results").segmented_control[0].set_value("Methods compared").run()
        mark = "in use" if name == space.study.final.winner else "your pick"
        assert f"{space.study.labels[name]} ({mark})" in text_of(app)


def test_results_say_so_while_another_file_trains(app, folder):  # noqa: F811
    space, may_end = app.session_state["workspace"], threading.Event()
    actions.open_folder(space, folder)
    space.training = Job(lambda _: may_end.wait(60))
    assert "A new study is training" in text_of(go(app, "results"))
    space.training = None
    may_end.set()


def test_an_unreadable_upload_is_not_ready(app):  # noqa: F811
    widget(app.button, "Use this sample").click().run()
    data.upload(app.session_state["workspace"], Upload("empty.csv", b""))
    assert "Ready" not in text_of(app.run())
    widget(app.button, "Go back to it").click().run()
    assert "Ready: 2,000" in text_of(well(app))


def test_the_prevalence_is_saved_and_reported(home, folder):
    actions.set_prevalence(tab(home, folder), 0.02)
    results = clinml.study_results(clinml.load_study(folder))
    assert results.per_thousand.found == round(20 * results.performance.sensitivity.value)


def test_a_refused_model_file_does_not_block_the_saved_studies(app, folder):  # noqa: F811
    space = app.session_state["workspace"]
    with pytest.raises(clinml.ClinmlError, match="not a whole clinml model"):
        models.open_model_file(space, Upload("bad.clinml", b"no model"))
    widget(go(app, "screen").selectbox, "Or a saved study").set_value(folder).run()
    assert space.study.folder == folder


def test_a_shared_server_queues_jobs_in_view():
    queue, may_end = JobQueue(1), threading.Event()
    jobs = []
    for number in range(3):
        jobs.append(Job(lambda _, number=number: may_end.wait(60) and number, queue))
        jobs[-1].is_done(0.3)
    assert jobs[2].progress.stage == "Waiting for the server: 2 jobs ahead of yours"
    jobs[1].cancel()
    assert jobs[1].is_done(5)
    may_end.set()
    wait(jobs[2])
    assert (jobs[1].result, jobs[2].result) == (None, 2)


def test_an_idle_visitors_data_is_freed():
    space = Workspace(Visitor(None))
    session._TABS["a browser", space.tab] = space
    data.upload(space, upload(patients(200)))
    session.free_idle(space.last_seen + session.IDLE_SECONDS - 1)
    assert space.table
    session.free_idle(space.last_seen + session.IDLE_SECONDS + 1)
    assert (space.draft, space.table, "cleared" in space.problem) == (None, None, True)


def test_another_file_in_hand_is_not_called_a_change_to_the_studys_data(app, folder):  # noqa: F811
    space = app.session_state["workspace"]
    actions.open_folder(space, folder)
    data.upload(space, upload(patients(200), "other.csv"))
    assert "The Data page has another file, other.csv" in text_of(go(app, "results"))
