"""The first job without a mouse, in a narrow window."""

import pypdf
from playwright.sync_api import expect

from tests.support import patients

MOST_TABS = 90


def reach(user, control):
    """By Tab alone."""
    control = control.locator("visible=true").first
    expect(control).to_be_visible()
    for _ in range(MOST_TABS):
        if control.evaluate("element => element === document.activeElement"):
            return
        user.page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not lead to {control}")


def test_the_first_job_by_keyboard(serve, visit, tmp_path):
    patients(150)[["age", "weight_kg", "sbp", "dementia"]].to_csv(tmp_path / "clinic.csv", index=False)
    user = visit(serve(), width=1024, height=768, color_scheme="dark")
    keys = user.page.keyboard

    def use(role, name, key="Enter"):
        reach(user, user.main.get_by_role(role, name=name))
        user.act(lambda: keys.press(key))
        user.finish()

    user.page.on("filechooser", lambda _: None)  # Chromium takes a moment to start reporting them
    user.finish()
    reach(user, user.main.get_by_test_id("stFileUploaderDropzone").locator("button"))
    with user.page.expect_file_chooser() as chooser:
        keys.press("Enter")
    chooser.value.set_files(tmp_path / "clinic.csv")
    user.see("What should the model predict?")
    reach(user, user.combobox("Outcome column"))
    keys.type("dementia")
    expect(user.page.get_by_role("option")).to_have_text(["dementia"])
    keys.press("ArrowDown")
    user.act(lambda: keys.press("Enter"))
    reach(user, user.main.locator("summary", has_text="Inputs"))
    user.act(lambda: keys.press("Enter"))
    use("checkbox", "sbp", "Space")
    user.see_answer("2 inputs")

    use("link", "Skip to Design")
    use("button", "Train and test")
    views = user.main.get_by_test_id("stButtonGroup").get_by_role("radio")
    expect(views.first).to_be_visible()
    assert views.first.bounding_box()["y"] == views.last.bounding_box()["y"]
    reach(user, views)
    user.act(lambda: (keys.press("ArrowRight"), keys.press("Enter")))
    user.see("Decision curve")

    use("link", "Screen a patient")
    reach(user, user.field("Age"))
    keys.type("81")
    use("button", "Screen this patient")
    user.see_answer("Risk of dementia")
    use("link", "Next: Report")
    reach(user, user.main.get_by_role("button", name="Report (PDF)"))
    with user.page.expect_download() as download:
        keys.press("Enter")
    assert "150 " in pypdf.PdfReader(download.value.path()).pages[0].extract_text()
