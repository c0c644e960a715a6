"""Time to event: auto on the survival panel, its truth in simulation, and its cost beside a yes/no study."""

import argparse
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import clinml
from benchmarks.common import CLINML, SHARED, measure, scratch, tool
from clinml.data.io.samples import SAMPLES
from clinml.data.outcome.follow_up import FollowUp
from tests.support import followed

SPLITS = 12
BY_FIVE = clinml.Roles("status", time="years", horizon=5, competing=("2",))


def score(split: Path, *options: object) -> dict[str, object]:
    sys.path.insert(0, str(SHARED / "tools"))
    from survival_panel import score as at_horizon

    horizon = float((split / "horizon.txt").read_text())
    competing = ["--competing", "2"] if (pd.read_csv(split / "train.csv")["status"] == 2).any() else []
    outcome = ["--outcome", "status", "--positive", "1", "--time", "time", "--horizon", str(horizon), *competing]
    measure(CLINML, "run", "train.csv", *outcome, "--known", "all", "--jobs", 1, *options, "--out", "study", cwd=split)
    measure(CLINML, "screen", "study", "test.csv", "--out", "screened.csv", cwd=split)
    screened = pd.read_csv(split / "screened.csv")
    risk = screened["risk"].fillna(screened["risk"].mean())
    auc, brier = at_horizon(*(each.to_numpy() for each in (screened["time"], screened["status"])), horizon, risk)
    return {"table": split.name.rsplit("-", 1)[0], "auc": auc, "brier": brier}


def panel() -> None:
    with scratch() as folder:
        measure(*tool("survival_panel.py"), folder)
        table = pd.DataFrame(map(score, sorted(Path(folder).iterdir()))).groupby("table").mean()
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())


def against_hazards() -> None:
    """On the two breast cancer cohorts, and on random splits of them and of the synthetic sample."""
    first, second = (
        pd.read_csv(SHARED / "data" / f"breast_{each}data.csv.gz")
        .drop(columns=["id", "status"])
        .rename(columns={"status_num": "status"})
        for each in "rv"
    )
    splits = {"second cohort-0": (first, second)}
    sample = pd.read_csv(BytesIO(SAMPLES["follow-up"].content())).rename(columns={"years": "time"})
    sample["status"] = sample["status"].map({"censored": 0, "dementia": 1, "died": 2})
    for name, frame in {"breast cancer": pd.concat([first, second]), "sample": sample}.items():
        splits |= {
            f"{name}-{seed}": train_test_split(frame, test_size=0.3, random_state=seed) for seed in range(SPLITS)
        }
    rows = []
    with scratch() as folder:
        for classifier in ("blend", "hazards"):
            recipe = Path(folder) / f"{classifier}.toml"
            recipe.write_text(clinml.preset("auto").changed(classifier=classifier).to_toml())
            for name, (train, test) in splits.items():
                (split := Path(folder) / classifier / name).mkdir(parents=True)
                train.to_csv(split / "train.csv", index=False)
                test.to_csv(split / "test.csv", index=False)
                (split / "horizon.txt").write_text("5")
                rows.append(score(split, "--recipe", recipe) | {"classifier": classifier})
    print(pd.DataFrame(rows).pivot_table("auc", "table", "classifier").round(4).to_string())


def simulation(repeats: int = 100) -> None:
    """The hazards model on 1,000 patients, against its own figures on 20,000 new ones."""
    new, truth = followed(20_000, seed=10**6)
    target = FollowUp(new["years"].to_numpy(), new["status"].to_numpy(), 5)
    recipe = clinml.Recipe(classifier="hazards", imputer="median", validation={"scheme": "holdout", "folds": 3})
    rows = []
    for seed in range(repeats):
        studies = [
            clinml.run_study(
                clinml.make_cohort(clinml.read_table(followed(1000, seed, signal)[0]), BY_FIVE),
                recipe,
                workers=clinml.Workers(1),
            )
            for signal in (1, 0)
        ]
        area, noise = (clinml.study_results(study).performance.auc for study in studies)
        risk = clinml.screening_model(studies[0]).risks(new[["x0", "x1", "x2", "x3"]].to_numpy())
        rows.append((risk.mean() - truth.mean(), noise.value, area.low <= target.question.auc(risk) <= area.high))
    bias, noise, covered = np.mean(rows, axis=0)
    print(f"Censored {np.mean(new['status'] == 0):.0%}; bias {bias:+.4f}; noise {noise:.3f}; covered {covered:.1%}")


def cost() -> None:
    frame = followed(15_000)[0]
    frame[[f"z{at}" for at in range(16)]] = np.random.default_rng(1).normal(size=(len(frame), 16)).round(3)
    kinds = {"yes/no": ["--time", ""], "by a horizon": ["--time", "years", "--horizon", "5", "--competing", "2"]}
    with scratch() as folder:
        frame.to_csv(Path(folder) / "data.csv", index=False)
        for number, (name, options) in enumerate(kinds.items()):
            command = ["run", "data.csv", "--outcome", "status", "--positive", "1", *options, "--out", str(number)]
            print(name, measure(CLINML, *command, cwd=Path(folder)))


if __name__ == "__main__":
    parts = {"panel": panel, "hazards": against_hazards, "simulation": simulation, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
