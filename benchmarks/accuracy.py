"""The auto preset on the accuracy panel, through the public commands, beside other tools' scores."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks.common import CLINML, SHARED, measure, scratch, tool


def half_empty(split: Path) -> float:
    """The mean risk when each cell of the test file is emptied with a chance of one half."""
    cells = pd.read_csv(split / "test.csv", dtype=str)
    cells.mask(np.random.default_rng(0).random(cells.shape) < 0.5).to_csv(split / "half.csv", index=False)
    measure(CLINML, "screen", "study", "half.csv", "--out", "half-screened.csv", cwd=split)
    return float(pd.read_csv(split / "half-screened.csv")["risk"].mean())


def score(split: Path) -> dict[str, object]:
    """A patient who is not scored counts with the training prevalence, so that every tool has the same rows."""
    measure(CLINML, "run", "train.csv", "--outcome", "y", "--out", "study", cwd=split)
    measure(CLINML, "screen", "study", "test.csv", "--out", "screened.csv", cwd=split)
    screened = pd.read_csv(split / "screened.csv")
    table, seed = split.name.rsplit("-", 1)
    y = screened["y"]
    risk = screened["risk"].fillna(pd.read_csv(split / "train.csv")["y"].mean())
    figures = {"auc": roc_auc_score(y, risk), "brier": brier_score_loss(y, risk)}
    figures |= {"events": y.mean(), "mean risk": risk.mean(), "half empty": half_empty(split)}
    return {"table": table, "seed": int(seed), "tool": "clinml", **figures, "unscored": screened["risk"].isna().sum()}


def main() -> None:
    with scratch() as folder:
        measure(*tool("panel.py"), folder)
        ours = pd.DataFrame([score(split) for split in sorted(Path(folder).iterdir())])
    scores = pd.concat([ours, pd.read_csv(SHARED / "reference" / "peers.csv")])
    for metric in ("auc", "brier"):
        table = scores.pivot_table(metric, "table", "tool")
        table.loc["mean"] = table.mean()
        if metric == "auc":
            table["lead"] = table["clinml"] - table.drop(columns=["clinml", "blend"]).max(axis=1)
        print(f"\n{metric}\n{table.round(4).to_string()}")
    print(f"\n{ours.groupby('table')[['events', 'mean risk', 'half empty']].mean().round(3).to_string()}")
    print(f"\nRows not scored: {ours['unscored'].sum()}")


if __name__ == "__main__":
    main()
