"""The time of whole commands on synthetic tables of awkward shapes, and on ten times the rows or the columns.

Name the parts to run, or none for all: python -m benchmarks.shapes
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.common import CLINML, measure, scratch

OUTCOME = ("--outcome", "y")
RUN = ("run", "data.csv", *OUTCOME, "--known", "all", "--jobs", 1, "--out", "out")


def table(rows: int, columns: int = 10) -> pd.DataFrame:
    """The outcome is one of the columns."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(50, 10, (rows, columns - 1)).round(2)).add_prefix("m")
    return frame.assign(y=random.binomial(1, expit((frame["m0"] + frame["m1"] - 110) / 14)))


def timed(folder: Path, name: str, frame: pd.DataFrame, *command: object) -> None:
    frame.to_csv(folder / "data.csv", index=False)
    shutil.rmtree(folder / "out", ignore_errors=True)
    run = measure(CLINML, *command, cwd=folder)
    print(f"{name}, {len(frame):,} x {frame.shape[1]:,}: {run.seconds:.1f} s, {run.megabytes:.0f} MB", flush=True)


def inspect(folder: Path) -> None:
    for shape in ((100, 1_800), (100, 180), (9_000, 20), (90_000, 20), (9_000, 200)):
        timed(folder, "inspect", table(*shape), "inspect", "data.csv", *OUTCOME)


def equation(folder: Path) -> None:
    for preset in ("equation", "auto"):
        timed(folder, preset, table(40, 2_000), *RUN, "--preset", preset)


def labels(folder: Path) -> None:
    frame = table(10_000)
    timed(folder, "no category", frame, *RUN)
    codes = np.r_[np.arange(4_900), np.random.default_rng(1).zipf(1.3, 5_100) % 4_900]
    frame["label"] = [f"kind {code}" for code in np.random.default_rng(2).permutation(codes)]
    timed(folder, "4,900 labels", frame, *RUN, "--keep", "label")


def designs(folder: Path) -> None:
    for rows in (1_000, 10_000):
        frame, at = table(rows), np.arange(rows)
        timed(folder, "plain", frame, *RUN)
        timed(folder, "10 sites", frame.assign(site=[f"site {each}" for each in at % 10]), *RUN, "--site", "site")
        timed(folder, "weights", frame.assign(weight=1 + at % 7), *RUN, "--weight", "weight")
        visits = ("--id", "patient", "--visits", "any", "--start", "year", "--time", "years", "--horizon", 3)
        ended = 4 + np.random.default_rng(1).exponential(3, rows).round(2)[at // 4]
        frame = frame.assign(patient=at // 4, year=at % 4, years=ended, y=frame["y"].to_numpy()[at // 4 * 4])
        timed(folder, "4 visits each", frame, *RUN, *visits)


def columns(folder: Path) -> None:
    for number in (20, 200):
        timed(folder, "run", table(1_000, number), *RUN)
        study = (folder / "out").rename(folder / f"study-{number}")
        other = table(2_000, number)[1_000:].assign(date=pd.date_range("2022-01-01", periods=1_000))
        for command in ("screen", "validate", "monitor"):
            out = {"screen": ("--out", f"{number}.csv"), "validate": ("--out", "out"), "monitor": ()}[command]
            timed(folder, command, other, command, study, "data.csv", *out)
        timed(folder, "report", other, "report", study, "--jobs", 1, "--out", f"{number}.pdf")
        timed(folder, "export", other, "export", study, "--out", f"{number}.html")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (inspect, equation, labels, designs, columns)}
    with scratch() as where:
        for name in sys.argv[1:] or parts:
            parts[name](Path(where))
