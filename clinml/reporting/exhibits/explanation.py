"""What the model leans on, and what it would do with less."""

from itertools import cycle

import numpy as np
import pandas as pd

from clinml.base import count
from clinml.clinical import with_unit
from clinml.data.columns import display_names
from clinml.evidence import HOW_TO_READ
from clinml.evidence.explanation import PANEL_TOLERANCE, SHORTLIST, WIDE, WIDE_SPLITS, decision_surface
from clinml.reporting.charts import (
    EVENT,
    LOW_TO_HIGH,
    MODEL,
    NO_EVENT,
    REFERENCE,
    RIVALS,
    Axis,
    Bars,
    Chart,
    Cloud,
    Dots,
    Exhibit,
    Formatted,
    Heat,
    Layer,
    Line,
    Rule,
    table_of,
)
from clinml.study import Study

MOST_SHOWN = 15
_SHAP = {
    "tree": "TreeSHAP on the inner classifier, before calibration, for a sample of the study's patients.",
    "shortlist": (
        f"Sampled SHAP values over the whole model, for a sample of the study's patients and the {SHORTLIST} inputs "
        "that move the score most. The other inputs were varied together."
    ),
    "path": "Sampled SHAP values over the whole model, from inputs to risk, for a sample of the study's patients.",
}
_HIGH_RANK = 0.6  # the top two fifths of a feature are drawn as high
_LOW_RANK = 0.4  # and the bottom two fifths as low
_CATEGORY_COLOURS = (MODEL, *RIVALS)
_CATEGORY_MARKERS = ("square", "diamond")
_MOST_CATEGORIES = 24


def _leading(table: pd.DataFrame) -> pd.DataFrame:
    """The rows to draw. An input that the model ignores would be an empty one."""
    is_used = table["importance"] != 0
    return (table[is_used] if is_used.any() else table).head(MOST_SHOWN)


def _bars(key: str, title: str, reading: str, axis: Axis, table: pd.DataFrame) -> Exhibit:
    top = _leading(table)
    chart = Chart(axis, Axis(names=top["feature"].tolist()), [Bars(top["importance"], range(len(top)))])
    return Exhibit(
        key=key,
        title=title,
        reading=reading,
        table=table.rename(columns={"feature": "Feature", "importance": axis.title}),
        chart=chart,
        printed=False,
    )


def permutation(table: pd.DataFrame) -> Exhibit:
    reading = "The AUC that is lost when an input is shuffled among unseen patients. It shows reliance, not cause."
    if len(table) > WIDE:
        reading += (
            f" With so many inputs, it comes from up to {WIDE_SPLITS} splits, in each of which the {SHORTLIST} inputs "
            "that move the score most were shuffled."
        )
    return _bars("permutation", "Permutation importance", reading, Axis("Loss of AUC"), table)


def impurity(table: pd.DataFrame) -> Exhibit:
    reading = "How much the trees used each feature in training. It favours features with many values."
    return _bars("impurity", "Impurity importance", reading, Axis("Share of impurity removed", percent=True), table)


def f_values(table: pd.DataFrame) -> Exhibit:
    reading = "How far apart the two groups lie on each feature alone, among training patients."
    return _bars("f-values", "ANOVA F-values", reading, Axis("F-value"), table)


def _mean_shap(values: pd.DataFrame) -> pd.DataFrame:
    means = values["shap"].abs().groupby(values["feature"]).mean().sort_values(ascending=False)
    return means.rename("importance").reset_index()


def reliance(values: pd.DataFrame) -> str:
    return f"The model leans most on: {'; '.join(_mean_shap(values)['feature'].head(3))}."


def shap_bar(values: pd.DataFrame) -> Exhibit:
    axis = Axis("Mean absolute SHAP value", percent=True)
    reading = f"The longer the bar, the more that input moves a patient's risk. {_SHAP[values['method'].iloc[0]]}"
    return _bars("shap-bar", "SHAP importance", reading, axis, _mean_shap(values))


def _category_kinds(points: pd.DataFrame, features: list[str]) -> list[tuple[pd.Series, str, str, str]]:
    """The points, name, colour and marker of each input's commonest categories, for as many as a legend can hold."""
    if "category" not in points:  # the values were kept by a study of format 1
        return []
    named = points[points["category"] != ""]
    kinds: list[tuple[pd.Series, str, str, str]] = []
    for feature, marker in zip((name for name in features if name in set(named["feature"])), cycle(_CATEGORY_MARKERS)):
        commonest = named["category"][named["feature"] == feature].value_counts().index[: len(_CATEGORY_COLOURS)]
        if len(kinds) + len(commonest) > _MOST_CATEGORIES:
            break
        for category, colour in zip(sorted(commonest), _CATEGORY_COLOURS, strict=False):
            rows = (points["feature"] == feature) & (points["category"] == category)
            kinds.append((rows, f"{feature}: {category}", colour, marker))
    return kinds


def shap_beeswarm(values: pd.DataFrame) -> Exhibit:
    """It has no table, because each of its points is a patient."""
    names = _leading(_mean_shap(values))["feature"].tolist()
    points = values[values["feature"].isin(names)]
    cells = points.groupby(["feature", pd.cut(points["shap"], 60, labels=False)])["shap"]
    offset = cells.cumcount() - (cells.transform("size") - 1) / 2
    y = points["feature"].map(names.index) + offset * np.minimum(0.07, 0.8 / cells.transform("size"))
    high = points["rank"] > _HIGH_RANK
    low = points["rank"] < _LOW_RANK
    categories = _category_kinds(points, names)
    is_named = np.any([high, low, *(rows for rows, *_ in categories)], axis=0)
    kinds = [
        (~is_named, "Middle, missing or other", REFERENCE, "x"),
        (low, "Low value, or no", NO_EVENT, "circle"),
        (high, "High value, or yes", EVENT, "triangle-up"),
        *categories,
    ]
    clouds = (
        Cloud(points["shap"][rows], y[rows], name, colour, marker) for rows, name, colour, marker in kinds if rows.any()
    )
    layers: list[Layer] = [Rule(0), *clouds]
    reading = "Each point is a patient. To the right, the value raised that patient's risk; to the left, it lowered it."
    return Exhibit(
        key="shap-beeswarm",
        title="SHAP values",
        reading=reading,
        table=None,
        chart=Chart(Axis("SHAP value", percent=True), Axis(names=names), layers),
    )


def surface(study: Study, across: int, up: int) -> Exhibit:
    table = decision_surface(study, across, up)
    inputs = study.cohort.inputs
    x, y = (with_unit(display_names(inputs)[at], inputs[at].unit) for at in (across, up))
    heat = Heat(
        z=table,
        x=table.columns,
        y=table.index,
        name="Risk",
        colours=LOW_TO_HIGH,
        limits=(0, 1),
        contour=study.final.threshold,
    )
    reading = "The risk over two inputs, with all others at their middle values. The black line is the threshold."
    long = table.rename_axis(index="Up", columns="Across").stack().rename("Risk").reset_index()
    return Exhibit(
        key="surface",
        title="Decision surface",
        reading=reading,
        table=long,
        chart=Chart(Axis(x), Axis(y), [heat]),
        printed=False,
    )


def learning_curve(table: pd.DataFrame) -> Exhibit:
    chart = Chart(
        Axis("Training rows"), Axis("AUC on unseen patients"), [Line(table["rows"], table["auc"], marked=True)]
    )
    return Exhibit(
        key="learning-curve",
        title="Learning curve",
        reading=HOW_TO_READ["learning_curve"],
        table=table,
        chart=chart,
        printed=False,
    )


def panel_sentence(study: Study, table: pd.DataFrame) -> str:
    best = table[table["enough"]].iloc[0]
    full = table.iloc[-1]
    if best["size"] == full["size"]:
        return f"No shorter list comes within {PANEL_TOLERANCE} of the full model's AUC of {full['auc']:.3f}."
    labels = dict(zip((input.name for input in study.cohort.inputs), display_names(study.cohort.inputs), strict=True))
    return (
        f"{count(best['size'], 'measurement')} of {full['size']} will do: AUC {best['auc']:.3f}, against "
        f"{full['auc']:.3f} with all. The list: {'; '.join(labels[name] for name in best['inputs'])}."
    )


def smallest_panel(table: pd.DataFrame) -> Exhibit:
    best = table[table["enough"]]
    full = table.iloc[-1]
    layers: list[Layer] = [
        Line(
            x=[1, full["size"]],
            y=[full["auc"] - PANEL_TOLERANCE] * 2,
            name=f"Full model, less {PANEL_TOLERANCE}",
            colour=REFERENCE,
            dash="dash",
        ),
        Line(table["size"], table["auc"], marked=True),
        Dots(best["size"], best["auc"], "Smallest panel", marker="diamond"),
    ]
    shown = pd.DataFrame({"Measurements": table["size"], "AUC": table["auc"], "Inputs": table["inputs"].map(", ".join)})
    chart = Chart(Axis("Measurements"), Axis("AUC on unseen patients"), layers)
    return Exhibit(
        key="smallest-panel",
        title="Smallest panel",
        reading=HOW_TO_READ["smallest_panel"],
        table=shown,
        chart=chart,
        printed=False,
    )


def shortcut_sentence(table: pd.DataFrame) -> str:
    gains = (table["inflated"] - table["honest"]).fillna(0)
    if gains.max() < 0.01:
        return "None of these shortcuts would raise the AUC by 0.01 on your data."
    largest = table.loc[gains.idxmax()]
    return (
        f"The shortcut that adds most here: {largest['shortcut']}. It would raise the AUC from {largest['honest']:.2f} "
        f"to {largest['inflated']:.2f}, with no gain for a new patient."
    )


def shortcuts(table: pd.DataFrame) -> Exhibit:
    rows = [(name, Formatted(honest), Formatted(inflated)) for name, honest, inflated in table.itertuples(index=False)]
    layers: list[Layer] = [
        Dots(table["honest"], table.index, "Honest"),
        Dots(table["inflated"], table.index, "With the shortcut", REFERENCE, marker="x"),
    ]
    reading = (
        "A diagnostic only: the figures with a shortcut would not hold for a new patient. Different patients give "
        "different figures too, and that may be most of the gap. This does not show what happened in any paper. "
        "Each AUC is a mean over the splits, and a resampling row resamples in both columns, so the honest figures can "
        "differ a little from the headline AUC."
    )
    chart = Chart(
        Axis("AUC", (min(0.45, table["honest"].min() - 0.02), 1.01)), Axis(names=table["shortcut"].tolist()), layers
    )
    return Exhibit(
        key="shortcuts",
        title="What the published shortcuts do here",
        reading=reading,
        table=table_of(rows, "Shortcut", "Honest AUC", "AUC with the shortcut"),
        chart=chart,
    )
