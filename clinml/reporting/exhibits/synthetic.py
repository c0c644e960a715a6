"""The rows that a resampler made."""

from clinml.evidence.diagnostics import KS_LIMIT, MAP_ROWS, SyntheticCheck
from clinml.evidence.diagnostics import SYNTHETIC as SYNTHETIC_KIND
from clinml.reporting.charts import (
    EVENT,
    NO_EVENT,
    SYNTHETIC,
    Axis,
    Bars,
    Chart,
    Cloud,
    Exhibit,
    Formatted,
    Layer,
    Line,
    Rule,
    class_colours,
    table_of,
)
from clinml.study.design import choice_label

_MOST_GROUP_VALUES = 3  # a number with so few values is reported as a category
_DECIMALS = 2  # an exact D of a category is a fraction of its counts
_YES_NO_LOOKS = [(NO_EVENT, "circle"), (EVENT, "triangle-up"), (SYNTHETIC, "x")]
MOST_SHOWN = 25


def label(check: SyntheticCheck) -> str:
    return choice_label("resampler", check.resampler)


def sentence(check: SyntheticCheck) -> str:
    made = check.made
    distances = check.distances
    if not made:
        return f"{label(check)} made no synthetic rows."
    differ = (distances["d"] > KS_LIMIT).sum()
    inputs = f"{len(distances)} inputs and ratios" if len(distances) > 1 else "1 input"
    verdict = (
        f"differ from the real ones in {differ} of {inputs}" if differ else f"are like the real ones in all {inputs}"
    )
    most = f", most in {distances['feature'].iloc[0]}" if differ else ""
    return f"The {made:,} synthetic patients that {label(check)} made up {verdict}{most} (K-S test)."


def summary(checks: list[SyntheticCheck]) -> Exhibit:
    rows = [("Before resampling", *checks[0].counts["before"].tolist(), "", "")]
    for check in checks:
        distances = check.distances["d"]
        largest = Formatted(round(distances.max(), _DECIMALS), ".2f") if len(distances) else ""
        above = f"{(distances > KS_LIMIT).sum()} of {len(distances)}" if len(distances) else ""
        rows.append((label(check), *check.counts["after"].tolist(), above, largest))
    table = table_of(rows, "Training rows", *checks[0].counts["kind"], "Differ in", "Largest gap")
    return Exhibit(
        "resampling",
        "Before and after resampling",
        f"Made-up patients lie between real ones, so gaps (K-S D) a little over {KS_LIMIT} are usual. They are only "
        "trained on, and never reach a figure: the results on real patients show whether they help.",
        table,
    )


def tsne(check: SyntheticCheck) -> Exhibit:
    kinds = check.counts["kind"].tolist()
    looks = _YES_NO_LOOKS
    if len(kinds) > len(looks):
        looks = [(colour, marker) for marker in ("circle", "x") for colour in class_colours(check.outcome)]
    clouds = [
        Cloud(rows["x"], rows["y"], kind, *look, faint=kind.startswith(SYNTHETIC_KIND) or kind == kinds[0])
        for kind, look in zip(kinds, looks, strict=True)
        if len(rows := check.map[check.map["kind"] == kind])
    ]
    layers: list[Layer] = [*sorted(clouds, key=lambda cloud: not cloud.faint)]
    reading = (
        f"Up to {MAP_ROWS:,} training rows, with the real events on top. Synthetic rows should lie among the real "
        "rows of their class."
    )
    chart = Chart(Axis("t-SNE 1", bare=True), Axis("t-SNE 2", bare=True), layers)
    return Exhibit(
        key=f"tsne-{check.resampler}", title=f"t-SNE map, {label(check)}", reading=reading, table=None, chart=chart
    )


def distances(check: SyntheticCheck) -> Exhibit | None:
    top = check.distances.head(MOST_SHOWN).round(_DECIMALS)
    layers: list[Layer] = [Bars(top["d"], range(len(top)), colour=SYNTHETIC), Rule(KS_LIMIT, f"D = {KS_LIMIT}")]
    chart = Chart(Axis("Kolmogorov-Smirnov D"), Axis(names=top["feature"].tolist()), layers)
    reading = "The largest gap between synthetic and real rows of the same class. 0 means the same distribution."
    table = check.distances.round(_DECIMALS).rename(columns={"feature": "Feature", "d": "D"})
    return (
        Exhibit(
            key=f"ks-{check.resampler}",
            title=f"K-S distances, {label(check)}",
            reading=reading,
            table=table,
            chart=chart,
            printed=False,
        )
        if len(top)
        else None
    )


def furthest_measurement(check: SyntheticCheck) -> str | None:
    """The feature whose overlay a report shows. That of a category or a flag would give its exact counts."""
    if not len(check.distances):
        return None
    bins = check.histograms[check.histograms["real"] > 0].groupby("feature").size()
    return next((name for name in check.distances["feature"] if bins.get(name, 0) > _MOST_GROUP_VALUES), None)


def overlay(check: SyntheticCheck, feature: str) -> Exhibit:
    table = check.histograms[check.histograms["feature"] == feature].drop(columns="feature")
    layers: list[Layer] = [
        Line(table["x"], table["real"], "Real, same class", EVENT, area=True),
        Line(x=table["x"], y=table["synthetic"], name="Synthetic", colour=SYNTHETIC, dash="dash", area=True),
    ]
    reading = "Labs are in conventional units, and real rows include their imputed values."
    chart = Chart(Axis(feature), Axis("Share of rows", percent=True), layers)
    return Exhibit(
        key=f"overlay-{check.resampler}",
        title=f"{feature}: real and synthetic",
        reading=reading,
        table=table,
        chart=chart,
        printed=False,
    )
