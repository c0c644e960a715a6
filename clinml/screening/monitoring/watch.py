"""A model's figures period by period, and the one verdict that follows from them."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from clinml.base import SMALL, Figure, Progress
from clinml.base.findings import Finding
from clinml.data import Roles, Table
from clinml.data.columns import profiles_of
from clinml.data.outcome import with_stated_cut_off
from clinml.evidence import Shift
from clinml.screening.batch import screen_table
from clinml.screening.model import ScreeningModel
from clinml.screening.monitoring.drift import Drift, find_drifts, values_as_written
from clinml.screening.monitoring.outcomes import Miss, Observation, observe
from clinml.screening.monitoring.periods import Step, date_column, periods_of
from clinml.screening.new_file import FileMapping, find_problems, with_options
from clinml.screening.validation import input_shift
from clinml.study import Study


@dataclass(frozen=True)
class Period:
    """``referred`` is a share of those who were scored. ``shift`` sets each input against the training patients, or
    for a formula against the whole file. It is empty where so few were screened that it would tell of one of them."""

    name: str
    rows: int
    not_scored: float
    referred: Figure
    mean_risk: Figure
    shift: list[Shift]
    outcomes: Observation | None


@dataclass(frozen=True)
class Monitoring:
    """
    Attributes
    ----------
    strange
        The inputs that look like another unit throughout the file, each with what was seen.
    calibration, discrimination
        Observed/expected and the AUC, where either is surely off.
    """

    WRITTEN_TOO: ClassVar = ("verdict", "to_check")

    source: str
    date: str
    fingerprint: str
    periods: list[Period]
    drifts: list[Drift]
    strange: dict[str, str]
    calibration: Miss | None
    discrimination: Miss | None
    findings: list[Finding]

    @property
    def to_check(self) -> list[str]:
        return list(dict.fromkeys([*(drift.input for drift in self.drifts if drift.needs_check), *self.strange]))

    @property
    def verdict(self) -> Literal["holds", "recalibrate", "check-unit"]:
        """A unit comes first: to recalibrate would build its mistake into the model."""
        if self.to_check:
            return "check-unit"
        return "recalibrate" if self.calibration or self.discrimination else "holds"


def monitor_model(
    model: ScreeningModel,
    table: Table,
    date: str | None = None,
    by: Step = "quarter",
    roles: Roles | None = None,
    study: Study | None = None,
    progress: Progress | None = None,
    *,
    mapping: FileMapping | None = None,
) -> Monitoring:
    """Whether a model still holds, from a dated file of the patients whom it has screened. Outcomes are optional.

    Parameters
    ----------
    date
        The column with the day of screening. It is asked for, unless the file has just one that could be.
    by
        ``"month"`` or ``"quarter"``.
    roles, study, mapping
        As for ``validate_model``.

    Examples
    --------
    >>> dated = other_site.frame().assign(seen="2026-03-31")
    >>> [period.name for period in clinml.monitor_model(model, clinml.read_table(dated)).periods]
    ['2026 Q1']
    """
    roles = with_stated_cut_off(table, roles or Roles())
    dates = date_column(table, model.outcome, roles, date)
    period, names = periods_of(dates, by)
    mapping = with_options(model, table, mapping, roles.units, roles.female, roles.missing)
    labels = {each.name: label for each, label in zip(model.inputs, model.labels, strict=True)}
    strange = {}
    for problem in find_problems(model, table, mapping):
        if problem.kind == "scale" and problem.input and problem.column:  # the very thing that is watched for
            strange[labels[problem.input]] = problem.message
            mapping = mapping.with_confirmation(problem.column, True)
    screened = screen_table(model, table, progress=progress, mapping=mapping)
    matrix = values_as_written(model, screened)
    outcomes = observe(model, screened, period, roles, study, mapping)
    usual = replace(model, source=None, profiles=profiles_of(model.inputs, matrix)) if model.source else model
    periods = []
    for number, name in enumerate(names):
        rows = period == number
        risks = screened.risk[rows & ~np.isnan(screened.risk)]
        is_enough = len(risks) >= SMALL
        shift = input_shift(usual, matrix[rows]) if rows.sum() >= SMALL else []
        periods.append(
            Period(
                name=name,
                rows=int(rows.sum()),
                not_scored=float(1 - len(risks) / rows.sum()),
                referred=float(np.mean(risks >= model.threshold)) if is_enough else np.nan,
                mean_risk=float(risks.mean()) if is_enough else np.nan,
                shift=[shift[at] for at in model.by_usefulness] if shift else [],
                outcomes=outcomes.periods.get(number),
            )
        )
    undated = [Finding.of("no-screening-date", count=(period < 0).sum())] if (period < 0).any() else []
    return Monitoring(
        source=table.source,
        date=dates.name,
        fingerprint=model.fingerprint,
        periods=periods,
        drifts=find_drifts(model, screened, matrix, period),
        strange=strange,
        calibration=outcomes.calibration,
        discrimination=outcomes.discrimination,
        findings=[replace(each, rows=()) for each in (*undated, *outcomes.findings, *screened.findings)],
    )
