"""Whether a model is still right: the verdict, its grounds, and the figures period by period."""

from dataclasses import replace

import numpy as np

from clinml.base import count, listing
from clinml.clinical import pretty
from clinml.data.columns import plain_number
from clinml.evidence.metrics import Z
from clinml.reporting.charts import (
    EVENT,
    LOW_TO_HIGH,
    MODEL,
    REFERENCE,
    Axis,
    Chart,
    Dots,
    Exhibit,
    Formatted,
    Heat,
    Layer,
    Line,
    Rule,
    percent,
    table_of,
)
from clinml.reporting.exhibits.patient import result_text
from clinml.screening import ScreeningModel
from clinml.screening.monitoring import FEWEST_PATIENTS, FEWEST_VALUES, Drift, Monitoring, Period

_MOST_DRAWN = 20  # inputs
_MOST_LABELLED = 12  # periods, up to which each cell has room for its number
_MOST_NAMED = 3
_NOTABLE = 0.2  # of the expected cases: a gap that is told, though it is no alarm yet


def _has_outcomes(watched: Monitoring) -> bool:
    return any(period.outcomes for period in watched.periods)


def _cases(watched: Monitoring) -> tuple[float, float]:
    """Observed and expected, in all periods."""
    counted = [period.outcomes for period in watched.periods if period.outcomes]
    return sum(each.observed for each in counted), sum(each.expected for each in counted)


def _fault(watched: Monitoring) -> str:
    if miss := watched.calibration:
        return f"its risks are too {'low' if miss.value > 1 else 'high'}"
    return "it tells patients apart less well than it did"


def verdict(watched: Monitoring) -> str:
    if watched.verdict == "check-unit":
        return f"Check the unit of {listing(watched.to_check, _MOST_NAMED)}."
    if watched.verdict == "recalibrate":
        return f"The model needs updating: {_fault(watched)}."
    if not _has_outcomes(watched):
        return "The model holds, as far as can be told without outcomes."
    observed, expected = _cases(watched)
    if abs(observed - expected) > max(Z * expected**0.5, _NOTABLE * expected):
        return f"No fault is certain yet, but the risks may be too {'low' if observed > expected else 'high'}."
    return "The model holds."


def advice(watched: Monitoring) -> str:
    if watched.verdict == "check-unit":
        return (
            "Ask the laboratory whether the unit, the assay or the coding has changed. Until that is settled, do not "
            "rely on the risks, and do not update the model."
        )
    if watched.discrimination:
        return "Recalibration cannot mend the ranking, so train a new model on recent patients."
    if watched.calibration:
        since = watched.periods[watched.calibration.first].name
        return f"Test the model on the patients from {since} on, as at another hospital, and update it there."
    if _has_outcomes(watched):
        return "Check again next quarter."
    return "Add the outcomes as they arrive, say which column has them, and check again."


def patients(watched: Monitoring) -> str:
    names = dict.fromkeys([watched.periods[0].name, watched.periods[-1].name])
    rows = count(sum(each.rows for each in watched.periods), "row")
    return f"{rows} of {watched.source}, dated by '{watched.date}': {' to '.join(names)}."


def _result(model: ScreeningModel) -> str:
    return "score" if model.is_score else "risk"


def _drift_sentence(model: ScreeningModel, watched: Monitoring, drift: Drift) -> str:
    first, last = watched.periods[drift.first].name, watched.periods[drift.last].name
    if drift.last == len(watched.periods) - 1:
        when, verb, otherwise = f"Since {first}", "is", "before"
    else:
        when, verb, otherwise = f"In {first}" if first == last else f"From {first} to {last}", "was", "otherwise"
    if drift.kind == "values":
        then, usual = (f"{plain_number(each)} {pretty(drift.unit)}".strip() for each in (drift.then, drift.otherwise))
        return f"{when}, {drift.input} {verb} typically {then}, against {usual} {otherwise}."
    if drift.kind == "risks":
        then, usual = (result_text(model, each) for each in (drift.then, drift.otherwise))
        return f"{when}, the typical {_result(model)} {verb} {then}, against {usual} {otherwise}."
    state = {"category": drift.level, "refused": "refused as unreadable or impossible", "missing": "empty"}[drift.kind]
    then, usual = percent(drift.then), percent(drift.otherwise)
    return f"{when}, {drift.input} {verb} {state} for {then}, against {usual} {otherwise}."


def grounds(model: ScreeningModel, watched: Monitoring) -> list[str]:
    said = [_drift_sentence(model, watched, drift) for drift in watched.drifts if drift.needs_check]
    drifted = {drift.input for drift in watched.drifts if drift.needs_check}
    said += [message for label, message in watched.strange.items() if label not in drifted]
    if miss := watched.calibration:
        said.append(
            f"Since {watched.periods[miss.first].name}, there have been {miss.value:.2f} times as many cases as the "
            "model expected."
        )
    if miss := watched.discrimination:
        said.append(
            f"Since {watched.periods[miss.first].name}, the model ranks patients less well: its AUC is "
            f"{miss.value:.2f}, and was {miss.due:.2f} {'when it was tested' if model.is_tested else 'before'}."
        )
    said += [_drift_sentence(model, watched, drift) for drift in watched.drifts if not drift.needs_check]
    if len(watched.periods) == 1 or sum(each.rows for each in watched.periods) < 2 * FEWEST_VALUES:
        said.append("There are too few patients or periods to show whether the inputs have changed over time.")
    elif not watched.drifts:
        said.append(f"No input has clearly changed over time, and nor have the {_result(model)}s.")
    if _has_outcomes(watched) and watched.verdict == "holds":
        observed, expected = _cases(watched)
        against = "" if model.is_score else f", and the model expected {expected:,.0f}"
        said.append(f"There have been about {count(round(observed), 'case')} so far{against}.")
        said.append("The model has not clearly become worse at telling who will be a case.")
    return said


def _counted(model: ScreeningModel, period: Period) -> list[object]:
    """Its outcomes, for the table."""
    if (outcomes := period.outcomes) is None:
        scored = round(period.rows * (1 - period.not_scored))
        reason = "not yet" if scored >= FEWEST_PATIENTS else "too few scored" if scored else "not scored"
        return [reason, "", *[""] * bool(model.outcome.timing)]
    figures: list[object] = [Formatted.of(each, ".2f") for each in (outcomes.observed_expected, outcomes.auc)]
    timing = model.outcome.timing
    return [*figures, str(replace(timing, horizon=outcomes.horizon or timing.horizon))] if timing else figures


def periods(model: ScreeningModel, watched: Monitoring) -> Exhibit:
    header = ["Period", "Rows", "Referred", "Not scored", f"Mean {_result(model)}"]
    forms = (".1%", ".1%", ".2f" if model.is_score else ".1%")
    rows: list[list[object]] = [
        [each.name, each.rows, *map(Formatted, (each.referred, each.not_scored, each.mean_risk), forms)]
        for each in watched.periods
    ]
    reading = "Those referred are a share of those who were scored."
    if _has_outcomes(watched):
        header += ["Observed/expected", "AUC", *["The AUC is for cases"] * bool(model.outcome.timing)]
        rows = [[*row, *_counted(model, each)] for row, each in zip(rows, watched.periods, strict=True)]
        reading += (
            " Observed/expected sets the cases so far against those that the model expected by now. Ranges are 95% "
            "intervals, so one in twenty misses by chance; the verdict allows for that."
        )
    return Exhibit("periods", "Period by period", reading, table_of(rows, *header))


def _time_axis(watched: Monitoring) -> Axis:
    return Axis(names=[each.name for each in watched.periods])


def shares(model: ScreeningModel, watched: Monitoring) -> Exhibit | None:
    if len(places := list(range(len(watched.periods)))) < 2:
        return None
    lines: list[Layer] = [
        Line(places, [getattr(each, field) for each in watched.periods], name, colour, dash, marked=True)
        for field, name, colour, dash in (
            ("referred", "Referred", EVENT, "solid"),
            ("mean_risk", "Mean risk", MODEL, "dash"),
            ("not_scored", "Not scored", REFERENCE, "dot"),
        )
        if not (model.is_score and field == "mean_risk")
    ]
    chart = Chart(_time_axis(watched), Axis("Share of patients", (0, 1), True), lines)
    return Exhibit("shares", "Referrals and risks", "A step in any line needs an explanation.", None, chart)


def observed_expected(watched: Monitoring) -> Exhibit | None:
    counted = [(each.name, each.outcomes.observed_expected) for each in watched.periods if each.outcomes]
    if all(np.isnan(each.value) for _, each in counted):
        return None
    value, low, high = np.array([(each.value, each.low, each.high) for _, each in counted]).T
    dots = Dots(value, np.arange(len(counted)), low=np.fmin(low, value), high=np.fmax(high, value))
    chart = Chart(Axis("Observed/expected"), Axis(names=[name for name, _ in counted]), [Rule(1), dots])
    reading = "Above 1, more patients had the outcome than the model expected."
    return Exhibit("observed-expected", "Cases against those expected", reading, None, chart)


def inputs(model: ScreeningModel, watched: Monitoring) -> Exhibit | None:
    """Those that drifted come first, and then the most useful."""
    known = [period for period in watched.periods if period.shift]
    if not known:
        return None
    drifted = [*watched.to_check, *(drift.input for drift in watched.drifts)]
    labels = [each.label for each in known[0].shift]
    shown = [label for label in dict.fromkeys([*drifted, *labels]) if label in labels][:_MOST_DRAWN]
    shifts = np.array([[period.shift[labels.index(label)].shift for period in known] for label in shown])
    texts = [["" if np.isnan(each) else str(Formatted(each, "+.1f")) for each in row] for row in shifts]
    heat = Heat(
        z=np.clip(shifts, -1, 1),
        x=range(len(known)),
        y=range(len(shown)),
        name="Standard deviations",
        colours=LOW_TO_HIGH,
        limits=(-1, 1),
        texts=texts if len(known) <= _MOST_LABELLED else None,
    )
    names = [period.name for period in known]
    table = table_of([(label, *row) for label, row in zip(shown, shifts.tolist(), strict=True)], "Input", *names)
    whom = "all the patients of this file" if model.source else "the patients that the model learned from"
    reading = f"Each input against {whom}. Look for a row that changes colour."
    return Exhibit(
        "drift", "Drift in each input", reading, table, Chart(Axis(names=names), Axis(names=shown), [heat]), False
    )


def exhibits(model: ScreeningModel, watched: Monitoring) -> list[Exhibit]:
    shown = [periods(model, watched), shares(model, watched), observed_expected(watched), inputs(model, watched)]
    return list(filter(None, shown))
