"""What a reader of the reports can find out."""

import io
import zipfile
from collections import defaultdict
from fractions import Fraction
from itertools import product

import numpy as np
import openpyxl
import pytest

import clinml
from clinml.evidence.masking import masked
from clinml.reporting.exhibits.performance import subgroups
from clinml.reporting.exhibits.table_one import characteristics
from clinml.reporting.writers.outputs import report_bytes
from clinml.storage.model_file import model_bytes
from tests.support import cohort_of, quick, run, simulated

STRAY = "Zebedee"
SECTIONS = ["patients", "methods", "subgroups", "external", "findings", "repeat", "tripod", "limits", "probast"]
NESTED = {"scheme": "nested", "outer_folds": 2, "folds": 2}
WARDS = ["east", "north", "west"]


def unzipped(content):
    if not content.startswith(b"PK"):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    return b"".join(unzipped(archive.read(name)) for name in archive.namelist())


@pytest.mark.parametrize(
    ("column", "labels", "roles", "recipe"),
    [
        ("ward", WARDS, {}, {"subgroups": ["ward"]}),
        ("ward", WARDS, {"exclude": ("ward",)}, {"subgroups": ["ward"]}),
        ("ward", WARDS, {"exclude": ("ward",)}, {"validation": {"scheme": "site", "by": "ward", "folds": 2}}),
        ("ward", [*WARDS, *[None] * 37], {"keep": ("ward",)}, {}),
        ("ward", WARDS, {"keep": ("ward",), "later_from": "ward"}, {}),
        ("sex", ["A", "B"], {}, {}),
        ("smoker", ["yes", "no"], {}, {}),
        ("smoker", ["0", "1"], {}, {"subgroups": ["smoker"]}),
    ],
)
def test_a_stray_label_is_in_no_report_or_model(column, labels, roles, recipe):
    frame = simulated(240).assign(**{column: np.resize(np.array(labels, object), 240)})
    frame.loc[7, column] = STRAY
    study = run(cohort_of(frame, **roles), quick(**{"validation": NESTED} | recipe))
    files = [report_bytes(study, "xlsx", SECTIONS), model_bytes(clinml.screening_model(study))]
    assert not [file for file in files if STRAY.lower().encode() in unzipped(file).lower()]


def test_a_reader_who_knows_the_rule_cannot_tell_a_small_count():
    """Every table of three counts and the missing, against all the others that would be printed alike."""
    alike = defaultdict(list)
    for *counts, missing in product(range(25), range(25), range(25), range(6)):
        if (total := sum(counts) + missing) in range(10, 25):
            shown = tuple(cell.shown for cell in masked(counts, missing))
            alike[total, shown, "few" if 0 < missing < 5 else missing].append((*counts, missing))
    for tables in alike.values():
        for values in map(set, zip(*tables, strict=True)):
            assert len(values) > 1 or not values & {1, 2, 3, 4}, tables


def sheet(book, name):
    header, *rows = book[name].iter_rows(min_row=4, values_only=True)
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def denominator(rate, low):
    """Of a proportion, from the lower bound of its Wilson interval, which a widening leaves close."""
    return round(1.96**2 * low * (1 - low) / (rate - low) ** 2)


def read_counts(book, side, total):
    """Each ward's count, and the missing, as far as the workbook gives them."""
    heading, rate = [("Without it", "Specificity"), ("With the outcome", "Sensitivity")][side]
    groups = sheet(book, "subgroups")
    cohort = sheet(book, "cohort")
    known = {}
    for ward in WARDS:
        row = groups[f"ward: {ward}"]
        described = cohort[f"ward: {ward}"][f"{heading} ({total})"].split()[0]
        if isinstance(row[heading], int) or described.isdigit():
            known[ward] = int(described) if described.isdigit() else row[heading]
        elif isinstance(row[rate], int | float):
            known[ward] = denominator(row[rate], row[f"{rate}, low"])
    share = sheet(book, "missing")["ward"][heading] if "missing" in book else 0
    if not isinstance(share, str):
        known[None] = round(share * total)
    return known


def hospital(seed):
    """Three wards. One outcome has from 1 to 4 patients in one of them, or with none."""
    random = np.random.default_rng(seed)
    frame = simulated(240, events=0.4, seed=seed)
    rare = [*WARDS, None][seed % 4]
    side = seed // 4 % 2
    frame["ward"] = random.choice(WARDS, len(frame))
    rows = frame.index[frame["y"] == side]
    frame.loc[rows, "ward"] = random.choice([ward for ward in WARDS if ward != rare], len(rows))
    frame.loc[rows[: random.integers(1, 5)], "ward"] = rare
    return frame, rare, side


@pytest.mark.parametrize("seed", range(8))
def test_the_workbook_does_not_give_a_masked_count(seed):
    frame, rare, side = hospital(seed)
    study = run(cohort_of(frame), quick(validation=NESTED, subgroups=["ward"]))
    elsewhere = clinml.read_table(hospital(seed + 8)[0])
    study.validations = (clinml.validate_model(clinml.screening_model(study), elsewhere).results,)
    book = openpyxl.load_workbook(io.BytesIO(report_bytes(study, "xlsx", SECTIONS)))
    known = read_counts(book, side, int((frame["y"] == side).sum()))
    assert rare not in known
    assert len(known) <= len(WARDS) - 1, "the only unknown count is the total less the others"
    (shift,) = (row for name, row in sheet(book, "site-1-shift").items() if name.startswith("ward"))
    assert {shift["Mean in the study"], shift["Mean here"], shift["Shift"]} == {"masked"}
    assert rare or shift["Missing in the study"] == shift["Missing here"] == "masked"
    for row in sheet(book, "subgroups").values():
        if "masked" in (row["With the outcome"], row["Without it"]):
            assert 100 % Fraction(str(row["AUC"])).denominator == 0
            assert row["Observed / expected"] == "masked"


def test_the_synthetic_section_gives_no_share_of_a_category():
    frame = simulated(240)
    frame["ward"] = np.resize(WARDS[:2], len(frame))
    frame.loc[frame.index[frame["y"] == 1][:3], "ward"] = WARDS[2]
    frame[["x0", "x1", "x2", "x3"]] = frame[["x0", "x1", "x2", "x3"]].gt(0.5).astype(int)
    study = run(cohort_of(frame), quick(validation=NESTED, resampler="smote"))
    book = openpyxl.load_workbook(io.BytesIO(report_bytes(study, "xlsx", ["synthetic"])))
    assert "overlay-smote" not in book
    assert all(row["D"] == round(row["D"], 2) for row in sheet(book, "ks-smote").values())


def test_two_tables_hide_the_same_counts_of_ordered_grades():
    frame = simulated(240, events=0.35).sort_values("y", ascending=False)
    schooling = ["0-5yrs"] * 4 + ["6-11yrs"] * 41 + ["12+ yrs"] * 39 + ["0-5yrs", "6-11yrs", "12+ yrs"] * 52
    frame = frame.assign(schooling=schooling).sort_index()
    study = run(cohort_of(frame), quick(validation=NESTED, subgroups=["schooling"]))
    first = characteristics(study.cohort).table.iloc[-3:, 2].tolist()
    second = subgroups(clinml.study_results(study)).table.iloc[:, 1].tolist()
    assert (first[:2], second) == (["<5", "masked"], ["<5", "masked", 39])
