"""How often `clinml monitor` raises an alarm in simulated clinics, which look after each of eight quarters.

Each clinic has its own model, trained on 2,000 synthetic patients with 15% events and ten inputs. From the fifth
quarter, creatinine may read 20% higher, or the outcome be twice as common: through more cases coming, or through a
higher risk for everyone. A change is found if the look after the fifth or the sixth quarter gives the right verdict.
With follow-up, the risk is for two years, and each look knows only what had happened by then.
"""

import sys

import numpy as np
import pandas as pd

import clinml

FIRST_SEED = 1_000  # the rules were developed on earlier ones
QUARTERS = 8
CHANGED_FROM = 4
START = pd.Timestamp("2025-01-01")
LABS = {  # the median, the spread of the logarithm, and how far that is moved in cases, in standard deviations
    "age": (72, 0.1, 0.7),
    "creatinine": (1.0, 0.25, 0.45),
    "hemoglobin": (13.5, 0.11, -0.4),
    "albumin": (4.1, 0.09, -0.35),
    "glucose": (105, 0.22, 0.25),
    "sbp": (135, 0.13, 0.2),
    "hdl": (50, 0.28, -0.15),
    "sodium": (140, 0.02, 0),
    "platelets": (240, 0.25, 0),
}
RIGHT_VERDICT = {"assay": "check-unit", "more cases": "recalibrate", "higher risk": "recalibrate"}


def people(rows: int, random: np.random.Generator, share: float = 0.15, is_riskier: bool = False) -> pd.DataFrame:
    """A case has the event within two years, at ``days``."""
    is_case = random.random(rows) < share
    labs = {
        name: (median * np.exp(spread * (random.standard_normal(rows) + moved * is_case))).round(2)
        for name, (median, spread, moved) in LABS.items()
    }
    if is_riskier:
        is_case |= random.random(rows) < share / (1 - share)
    days = np.where(is_case, random.integers(1, 731, rows), 1000)
    return pd.DataFrame(labs).assign(sex=random.choice(["F", "M"], rows), ill=is_case.astype(int), days=days)


def trained(random: np.random.Generator, is_followed: bool) -> clinml.ScreeningModel:
    frame = people(2000, random)
    roles = clinml.Roles("ill", time="days", horizon=730) if is_followed else clinml.Roles("ill")
    cohort = clinml.make_cohort(clinml.read_table(frame if is_followed else frame.drop(columns="days")), roles)
    recipe = clinml.Recipe(
        classifier="hazards" if is_followed else "logistic_regression",
        imputer="median",
        validation={"scheme": "nested", "outer_folds": 3, "folds": 2},
    )
    return clinml.screening_model(clinml.run_study(cohort, recipe, workers=clinml.Workers(1)))


def clinic(per_quarter: int, change: str, random: np.random.Generator) -> pd.DataFrame:
    quarters = []
    for quarter in range(QUARTERS):
        now = change if quarter >= CHANGED_FROM else ""
        frame = people(per_quarter, random, 0.3 if now == "more cases" else 0.15, now == "higher risk")
        frame["creatinine"] *= 1.2 if now == "assay" else 1
        first = START + pd.DateOffset(months=3 * quarter)
        quarters.append(frame.assign(seen=first + pd.to_timedelta(random.integers(0, 89, per_quarter), "D")))
    return pd.concat(quarters, ignore_index=True)


def as_of(frame: pd.DataFrame, quarters: int, is_followed: bool) -> clinml.Table:
    today = START + pd.DateOffset(months=3 * quarters)
    frame = frame[frame["seen"] < today]
    if not is_followed:
        return clinml.read_table(frame.drop(columns="days"))
    followed = (today - frame["seen"]).dt.days
    return clinml.read_table(
        frame.assign(ill=frame["ill"] * (frame["days"] <= followed), days=np.minimum(frame["days"], followed))
    )


def alarms(clinics: int, per_quarter: int, is_followed: bool) -> dict[str, float]:
    """The share of steady clinics with any alarm, and of the others with the right one in time."""
    hits = dict.fromkeys(["steady", *RIGHT_VERDICT], 0)
    for seed in range(FIRST_SEED, FIRST_SEED + clinics):
        random = np.random.default_rng([seed, per_quarter, is_followed])
        model = trained(random, is_followed)
        for change in hits:
            frame = clinic(per_quarter, change, random)
            looks = range(1, QUARTERS + 1) if change == "steady" else (CHANGED_FROM + 1, CHANGED_FROM + 2)
            verdicts = (clinml.monitor_model(model, as_of(frame, at, is_followed)).verdict for at in looks)
            hits[change] += any(each == RIGHT_VERDICT.get(change, each) != "holds" for each in verdicts)
    return {change: number / clinics for change, number in hits.items()}


if __name__ == "__main__":
    for is_followed, per_quarter in ((False, 100), (False, 260), (False, 1000), (True, 260), (True, 1000)):
        found = alarms(int(sys.argv[1]) if sys.argv[1:] else 60, per_quarter, is_followed)
        shares = ", ".join(f"{change} {share:.0%}" for change, share in found.items())
        print(f"{'follow-up' if is_followed else 'yes/no'}, {per_quarter} a quarter: {shares}", flush=True)
