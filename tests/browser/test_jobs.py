"""Three people's work from end to end, on real tables where they are at hand."""

import re
import sys

import docx
import numpy as np
import pandas as pd
import pypdf
import pytest
from playwright.sync_api import expect

import clinml
from clinml.evidence.slow import cached_table
from tests.browser.driver import ATTEMPT
from tests.support import ROOT, SAMPLE, SHARED, simulated, succeed

PATIENT = {
    "Age": "78",
    "Weight": "52",
    "Systolic pressure": "150",
    "Diastolic pressure": "80",
    "Creatinine": "88",
    "Glucose": "6,1",
}


def pdf_text(path):
    return " ".join(" ".join(page.extract_text() for page in pypdf.PdfReader(path).pages).split())


def only_study(home):
    (folder,) = home.glob("[!.]*")
    return clinml.load_study(folder)


def choose_female_by_keyboard(user):
    keyboard, box = user.page.keyboard, user.combobox("Sex")
    box.focus()
    expect(box).to_be_focused(timeout=ATTEMPT)
    keyboard.press("Control+A")
    keyboard.press("F")
    expect(user.page.get_by_role("option")).to_have_text(["Female"], timeout=ATTEMPT)
    keyboard.press("ArrowDown")
    expect(box).to_have_attribute("aria-activedescendant", re.compile("."), timeout=ATTEMPT)
    keyboard.press("Enter")


def test_a_researcher_then_a_clinician(serve, visit, home, tmp_path):
    """Trains, restarts, reopens and exports; then gets one risk from the form, the batch and the command line."""
    server = serve()
    user = visit(server)
    if SHARED.is_dir():
        user.upload(SHARED / "data" / "nhanes_cognition.csv")
        user.choose("Outcome column", "low_cognition")
        user.unfold("Inputs")
        user.tick("education")
        user.tick("race_ethnicity")
    else:
        user.upload(SAMPLE)
        user.choose("Outcome column", "dementia")
    user.see_answer("20 inputs")
    user.go("Explore")
    for view, words in (("Missing values", "Share missing"), ("Distributions", "Age, years"), ("Correlations", "Rank")):
        user.view(view)
        user.see(words)

    user.go("Design")
    user.choose("Method", "Extra Trees for dementia, with its comparison")
    user.see_answer("72 methods")
    user.unfold("Steps")
    user.click("Drop the comparison")
    user.choose("Balance the classes with", "None")
    user.click("Train and test")
    expect(user.main.locator("h1")).to_have_text("Results")
    user.reload()  # the run is found again, or its study if it has ended
    user.finish()
    user.see("of 100 cases")
    user.view("Methods compared")
    user.see("did best in training")
    user.go("Synthetic data")
    user.see("K-S distances")
    user.go("Explain")
    user.see("TreeSHAP")
    user.go("Report")
    user.see("contains patients' rows")

    user.go("Design")
    user.choose("Method", "Automatic")
    user.unfold("Validation, threshold and seed")
    user.choose("How to test", "On one part that is set aside (hold-out)")
    user.train()
    user.view("More checks")
    user.click("Find the smallest panel")
    user.see("AUC on unseen patients")
    user.view("Threshold")
    user.choose("Set the threshold by", "A fixed risk")
    user.click("Use this threshold")
    user.go("Saved studies")
    user.act(user.main.get_by_role("button", name="Delete").last.click)  # the comparison, which is the older
    user.click("Delete this study")
    user.see("You have 1 saved")
    server.stop()

    user = visit(serve(), "studies")
    user.click("Open")
    user.see("A risk of 20.0% or more screens positive")
    user.go("Report")
    user.finish()
    auc = clinml.study_results(only_study(home))["performance"]["auc"]["value"]
    assert f"The AUC is {auc:.2f}" in pdf_text(user.download("Report (PDF)", tmp_path / "report.pdf"))
    word = docx.Document(user.download("Report (Word)", tmp_path / "report.docx"))
    assert any(f"The AUC is {auc:.2f}" in paragraph.text for paragraph in word.paragraphs)
    model = user.download("Model file", tmp_path / "model.clinml")
    report = user.download("Report (HTML)", tmp_path / "report.html")
    user.page.context.set_offline(True)
    user.page.goto(report.as_uri())
    expect(user.page.locator("#figure-roc .scatterlayer path.js-line").first).to_be_attached()
    expect(user.page.locator("[id^=figure-]:not(:has(svg))")).to_have_count(0)

    clinician = visit(serve(home=tmp_path / "empty"), "screen")
    clinician.upload(model)
    clinician.click("Screen this patient")
    clinician.see("at least 5 of the 20")
    for label, text in PATIENT.items():
        clinician.type(label, text)
    clinician.see("88 looks like µmol/L")
    clinician.tick("SI")
    clinician.click("Yes, keep the numbers")
    clinician.type("Patient's name or number", "MRN 999")
    clinician.act(lambda: choose_female_by_keyboard(clinician))
    clinician.act(lambda: clinician.main.get_by_role("button", name="Screen this patient").press("Enter"))
    shown = re.search(r": ([\d.]+%)", clinician.answer())[1]
    clinician.unfold("Ratios")
    clinician.see("eGFR, MDRD")
    printed = pdf_text(clinician.download("Patient report", tmp_path / "patient.pdf"))
    assert all(words in printed for words in (shown, "88 µmol/L", "Female", "HDL cholesterol", "20.0% or more"))
    assert "MRN 999" in printed
    clinician.type("Age", "60")
    expect(clinician.main.locator(".answer")).to_have_count(0)
    clinician.click("Screen this patient")
    clinician.see("MRN 999")
    clinician.click("New patient")
    expect(clinician.field("Creatinine")).to_have_value("")

    (tmp_path / "one.csv").write_text(
        "AGE;Sex;weight_kg;SBP;DBP;Creatinine (µmol/L);Glucose (mmol/L)\n78;F;52;150;80;88;6,1\n"
    )
    clinician.view("Many patients")
    clinician.upload(tmp_path / "one.csv", "Upload a table")
    for view in ("One patient", "Many patients"):
        clinician.view(view)
    batch = pd.read_csv(clinician.download("Results (CSV)", tmp_path / "batch.csv"), sep=";", decimal=",")["risk"][0]
    succeed("screen", model, tmp_path / "one.csv", "--out", tmp_path / "cli.csv")
    assert batch == pytest.approx(pd.read_csv(tmp_path / "cli.csv", sep=";", decimal=",")["risk"][0], rel=1e-12)
    assert f"{batch:.1%}" == shown
    assert not (tmp_path / "empty").exists()


def repeated_visits(path):
    """A synthetic stand-in for the longitudinal OASIS table."""
    people = simulated(150, 5, events=0.48, signal=0.5).assign(**{"Subject ID": [f"P{n:03}" for n in range(150)]})
    frame = people.loc[people.index.repeat(3)]
    frame = frame.assign(x0=frame["x0"] + np.tile([0, 0.01, 0.02], 150), CDR=frame["y"] / 2)
    group = np.where(frame.pop("y") == 0, "Nondemented", np.where(frame.index % 4, "Demented", "Converted"))
    frame.assign(Group=group).to_csv(path, index=False)
    return path


def test_a_sceptic(serve, visit, home, tmp_path):
    """Opens a deep link first, under plain `streamlit run app.py`."""
    command = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", "--server.port"]
    server = serve(command=command)
    visit(server, "results").see("Go to Data")  # the first visit makes it print its token
    user = visit(server, "results")
    user.see("First, train a model")
    user.go("Data")
    user.upload(
        SHARED / "data" / "oasis_longitudinal.csv" if SHARED.is_dir() else repeated_visits(tmp_path / "visits.csv")
    )
    user.choose("Outcome column", "Group")
    user.see("not plain which label")
    user.choose("Which value means that they have it?", "Demented", "Converted")
    user.unfold("Inputs")
    user.see("part of the diagnosis of dementia" if SHARED.is_dir() else "CDR: ")
    user.go("Design")
    user.choose("Method", "Extra Trees for dementia, with its comparison")  # it cannot end before the click
    user.click("Train and test")
    user.click("Cancel")
    user.see("Cancelled")
    user.go("Design")
    user.choose("Method", "Automatic")
    user.train()
    user.view("More checks")
    user.see("CDR")
    user.click("Try the shortcuts")
    user.see("adds most here")
    effects = cached_table(only_study(home), "shortcuts").iloc[-1]
    assert effects["inflated"] > effects["honest"] + 0.03

    user.click("Find the smallest panel")
    user.click("Design a study on this list")
    expect(user.main.locator("h1")).to_have_text("Design")
    user.go("Results")
    user.see("changed after this study was run")
