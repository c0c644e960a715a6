"""An HTML report on a synthetic table of 1,000 columns, against the time that training on it takes."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.common import CLINML, measure, scratch

ROWS = 1_000
COLUMNS = 1_000
TELLING = 10  # columns that bear on the outcome


def wide_table() -> pd.DataFrame:
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, COLUMNS)).round(3)
    outcome = random.random(ROWS) < expit(0.5 * X[:, :TELLING].sum(axis=1) - 1)
    return pd.DataFrame(X, columns=[f"marker_{number}" for number in range(COLUMNS)]).assign(y=outcome.astype(int))


def report(folder: Path) -> None:
    wide_table().to_csv(folder / "wide.csv", index=False)
    training = measure(CLINML, "run", folder / "wide.csv", "--outcome", "y", "--jobs", 2, "--out", folder / "study")
    writing = measure(CLINML, "report", folder / "study", "--jobs", 2, "--out", folder / "report.html")
    print(f"report: {ROWS:,} rows by {COLUMNS:,} columns {writing.seconds:.1f} s, training {training.seconds:.1f} s")


if __name__ == "__main__":
    with scratch() as where:
        report(Path(where))
