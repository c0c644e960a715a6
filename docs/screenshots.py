"""Remake the screenshots and the example report, from the synthetic sample: python -m docs.screenshots"""

import tempfile
from pathlib import Path

from tests.browser.driver import Server, Visit, launch_chromium

DOCS = Path(__file__).parent
PATIENT = {
    "Age": "81",
    "Weight": "49",
    "Systolic pressure": "142",
    "Diastolic pressure": "70",
    "Creatinine": "0.9",
    "Lymphocytes %": "14",
}


def walk(user: Visit) -> None:
    def picture(name: str) -> None:
        user.screenshot(DOCS / "images" / f"{name}.png", whole=False)

    user.click("Use this sample")
    picture("data")
    user.go("Design")
    user.choose("Method", "Extra Trees for dementia")
    picture("design")
    user.unfold("Steps")
    user.choose("Balance the classes with", "None")
    user.choose("Classifier", "Blend")
    user.train()
    picture("results")
    user.view("Threshold")
    picture("threshold")
    user.go("Screen")
    user.choose("Sex", "Female")
    for label, text in PATIENT.items():
        user.type(label, text)
    user.click("Screen this patient")
    user.main.locator(".answer").evaluate(
        "answer => { answer.style.scrollMarginTop = '70px'; answer.scrollIntoView(); }"
    )
    picture("screen")
    user.go("Report")
    user.type("Title", "Example report on a synthetic cohort")
    user.finish()
    user.download("Report (PDF)", DOCS / "example-report.pdf")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, launch_chromium() as browser:
        server = Server(home=home, cwd=home)
        try:
            walk(Visit(browser, server.url, height=1000))
        finally:
            server.stop()
