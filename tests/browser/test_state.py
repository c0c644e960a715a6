"""Faults that take a real browser: double clicks, reloads, leaving a page, and two tabs."""

from dataclasses import replace

from playwright.sync_api import expect

import clinml
from clinml.storage.library import Library
from clinml.study.cache import TableCache
from tests.support import ROOT, SAMPLE


def saved(home, study, name):
    copy = replace(study, name=name, cache=TableCache())
    Library(home).add(copy)
    return copy.folder


def test_a_double_click_deletes_one_study_which_can_be_brought_back(serve, visit, home, study):
    for name in ("First", "Second"):
        saved(home, study, name)
    user = visit(serve(), "studies")
    user.click("Delete")
    box = user.page.get_by_role("dialog")
    expect(box).to_contain_text(Library(home).studies()[0].results.name)
    user.act(lambda: box.get_by_role("button", name="Delete this study").dblclick(delay=120))
    expect(box).to_have_count(0)
    user.see_answer("You have 1 saved")
    user.click("Undo")
    user.see_answer("You have 2 saved")


def test_two_tabs_and_a_pick_that_is_left_to_fit(serve, visit, home, study):
    folder = saved(home, study, "Shared")
    server = serve()
    first, second = visit(server, "studies"), visit(server, "studies")
    for user in (first, second):
        user.click("Open")
        user.see("of 100 cases")
    second.go("Saved studies")
    first.view("Threshold")
    first.choose("Set the threshold by", "A fixed risk")
    first.click("Use this threshold")
    second.click("Rename")
    second.page.get_by_role("textbox", name="New name").fill("Renamed")
    second.click("Save the name")
    first.view("Methods compared")
    other = next(name for name in study.finished if name != study.chosen)
    first.choose("Method to explain, screen with and export", study.labels[other])
    first.click("Use this method")
    first.go("Explore")
    first.finish()
    now = clinml.load_study(folder)
    assert (now.name, now.final.threshold, now.chosen) == ("Renamed", 0.2, other)
    second.go("Results")
    second.see("The model was picked after")
    second.reload()
    second.see("The model was picked after")

    first.page.set_viewport_size({"width": 1024, "height": 800})
    first.go("Explain")
    first.see("Each point is a patient")
    chart = first.main.locator(".st-key-chart-shap-beeswarm")
    first.until(lambda: chart.bounding_box()["width"] > 600, "the chart to fill a narrow window")


def test_a_reload_keeps_the_upload_and_panels_stay_open(serve, visit, home):
    user = visit(serve())
    user.upload(SAMPLE)
    user.choose("Outcome column", "dementia")
    user.unfold("Inputs")
    user.tick("sbp")
    held = []  # a slow browser: the page is drawn again before the code of its lists has come
    user.page.route("**/Multiselect.*.js", lambda route: held.append(route))
    user.page.reload()
    user.field("The outcome in words").fill("memory loss")
    user.field("The outcome in words").press("Enter")
    drafts = Library(home).drafts
    user.until(lambda: held and drafts.load(*drafts.names()).roles.outcome_name, "the name to be saved")
    user.until(user.is_answered, "the page to be drawn again")
    held[0].continue_()
    user.page.unroute("**/Multiselect.*.js")
    user.settle()
    user.type("The outcome in words", "")
    user.see_answer("19 inputs")

    user.unfold("Read as")
    user.choose("Encoding", "utf-16")
    user.see_answer("could not be read")
    expect(user.main.get_by_text("Decimal mark", exact=True)).to_be_visible()
    user.choose("Encoding", "utf-8")
    user.see_answer("19 inputs")
    expect(user.main.get_by_text("Decimal mark", exact=True)).to_be_visible()
    user.click("Discard")
    user.reload()
    user.see_answer("Turn a table")


def test_an_edit_to_the_table_of_columns_is_kept_or_refused_in_sight(serve, visit):
    user = visit(serve())
    user.upload(ROOT / "tests" / "cases" / "missing_codes.csv")
    user.choose("Outcome column", "dementia")

    user.unfold("How each column is read")
    user.edit_cell("mmse", "Unit", "kg")
    user.see("not a unit of MMSE")
    user.edit_cell("mmse", "Missing codes", "30, 88, 99, -4")
    expect(user.main.get_by_test_id("stDataFrame").first).to_contain_text("-4, 30, 88, 99")
