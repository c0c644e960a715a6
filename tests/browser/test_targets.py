"""Follow-up and stages, from the Data page to one patient's result."""

from playwright.sync_api import expect

from tests.data.outcome.test_follow_up import with_early_leavers
from tests.data.outcome.test_stages import staged


def screen(user, values):
    user.go("Screen")
    for label, text in values.items():
        user.type(label, text)
    user.click("Screen this patient")


def test_follow_up_is_preselected_and_stages_are_ordered(serve, visit, tmp_path):
    with_early_leavers().head(250).to_csv(tmp_path / "followed.csv", index=False)
    staged(200).to_csv(tmp_path / "staged.csv", index=False)
    user = visit(serve(), height=768)
    user.upload(tmp_path / "followed.csv")
    user.choose("Outcome column", "dementia")
    user.see("Cumulative incidence")
    user.click("All of my columns were known")
    user.view("Yes or no")
    user.see_answer("Ready")
    expect(user.main).not_to_contain_text("Cumulative incidence")
    user.view("By a time")
    user.go("Design")
    user.train()
    user.see("Observed risk within 5 years")
    user.see_without_scrolling(".answer", ".figures", ".st-key-chart-incidence-by-risk")
    screen(user, {"x0": "1.2", "x1": "0"})
    user.see_answer("within 5 years")
    user.see("Risk over time")

    user.go("Data")
    user.upload(tmp_path / "staged.csv", "Upload your table")
    user.choose("Outcome column", "y")
    user.view("Stages")
    user.click("All of my columns were known")
    user.choose("Join to the stage before", "severe")
    user.see_answer("Ready")
    user.go("Design")
    user.train()
    user.see("weighted kappa")
    user.see_without_scrolling(".answer", ".figures", ".st-key-chart-roc")
    user.choose("Question", "At least moderate or severe")
    user.see("Outcome: y: at least moderate or severe")
    screen(user, {"x0": "1.2", "x1": "0"})
    user.see("They add up to 100%")
