"""Remake the guide's pictures and the example report: python -m docs.screenshots [WALK ...]

Every patient in them is synthetic. Each walk starts from a new dashboard, so that a new user sees the same.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tests.browser.driver import Server, Visit, launch_chromium

DOCS = Path(__file__).parent
SAMPLE = DOCS.parent / "sample_data" / "synthetic_dementia.csv"
PATIENT = {
    "Age": "81",
    "Weight": "49",
    "Systolic pressure": "142",
    "Diastolic pressure": "70",
    "Creatinine": "0.9",
    "Lymphocytes %": "14",
}
FORMULA = """name = "A made-up model"
outcome = "dementia"
risk = "logistic(-1.2 + 0.05 * (age - 73) + 0.2 * (sex == 'F'))"
threshold = 0.2
"""


def picture(user: Visit, name: str, whole: bool = False, heading: str = "") -> None:
    """It starts at the ``heading``, if one is given. With 256 colours, the file is a third of the size."""
    if heading:
        user.main.get_by_role("heading", name=heading).evaluate("each => each.scrollIntoView()")
    path = DOCS / "images" / f"{name}.png"
    user.screenshot(path, whole)
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(256, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


def build(user: Visit, folder: Path) -> None:
    user.click("Use this sample")
    picture(user, "data")
    user.go("Design")
    picture(user, "design")
    user.train()
    picture(user, "results")
    user.view("Threshold")
    picture(user, "threshold", whole=True)
    user.go("Screen")
    user.choose("Sex", "Female")
    for label, text in PATIENT.items():
        user.type(label, text)
    user.click("Screen this patient")
    picture(user, "screen")
    clinic = folder / "synthetic_clinic.csv"
    pd.read_csv(SAMPLE).drop(columns="dementia").tail(200).to_csv(clinic, index=False)
    user.view("Many patients")
    user.upload(clinic, "Upload a table")
    user.finish()
    picture(user, "work-list", heading="Who to see first")
    user.go("Report")
    user.finish()
    picture(user, "report")
    user.download("Report (PDF)", DOCS / "example-report.pdf")


def follow_up(user: Visit, _: Path) -> None:
    user.choose("Or pick a sample", "Dementia within five years (synthetic)")
    user.click("Use this sample")
    picture(user, "follow-up", heading="What should the model predict?")


def sites(user: Visit, folder: Path) -> None:
    patients = pd.read_csv(SAMPLE)
    hospitals = np.random.default_rng(0).choice(["North", "South", "East", "West", "Central"], len(patients))
    patients.assign(hospital=hospitals).to_csv(folder / "synthetic_hospitals.csv", index=False)
    user.upload(folder / "synthetic_hospitals.csv")
    user.choose("Outcome column", "dementia")
    user.go("Design")
    user.train()
    user.view("Sites")
    picture(user, "sites", whole=True)


def linked(user: Visit, _: Path) -> None:
    user.act(user.main.get_by_role("link", name="I have linked files").click)
    user.click("Use three synthetic files")
    user.finish()
    user.type("Search the codes by name, and tick the outcome", "dementia")
    user.tick("Dementia of any cause")
    user.see_answer("Ready")
    picture(user, "linked")


def published(user: Visit, folder: Path) -> None:
    (folder / "made-up.toml").write_text(FORMULA)
    user.go("Published models")
    user.upload(folder / "made-up.toml")
    user.go("Another hospital")
    user.upload(SAMPLE, "another hospital")
    user.finish()
    picture(user, "published")


WALKS = {walk.__name__: walk for walk in (build, follow_up, sites, linked, published)}

if __name__ == "__main__":
    with launch_chromium() as browser:
        for walk in map(WALKS.__getitem__, sys.argv[1:] or WALKS):
            with tempfile.TemporaryDirectory() as folder:
                server = Server(home=Path(folder) / "home", cwd=folder)
                try:
                    walk(Visit(browser, server.address(), height=768), Path(folder))
                finally:
                    server.stop()
