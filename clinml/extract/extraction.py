"""Build the table: who is in, their inputs as of the index, and then what became of them."""

import hashlib
import io
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from clinml.base import DataError, Progress, listing
from clinml.base.findings import Finding
from clinml.clinical import recognise
from clinml.data import Origin, Roles, Table
from clinml.data.columns import NO_LAB
from clinml.data.io import SYNTHETIC, defused, read_bytes
from clinml.data.outcome import CENSORED, COMPETING, EVENT, FollowUp, proposed_horizon
from clinml.extract.definition import Definition, Diagnoses, Measurements, OutcomeDefinition
from clinml.extract.inputs import Built, Wanted, history_inputs, measurement_inputs
from clinml.extract.patients import (
    Population,
    find_population,
    follow,
    leave_out_prevalent,
    leave_out_unscreenable,
    numbers_of,
)
from clinml.extract.sample import is_sample
from clinml.extract.sources import Linked, open_linked

OUTCOME = "outcome"
TIME = "follow_up_days"
_LONGEST_HORIZON = 1826.0  # days; a longer one is for the user to ask for
_LIKE_IDS = ("pt", "cl")  # tests that the audit would take for a patient and a cluster
_INPUTS_SPAN = (0.15, 0.9)  # of the progress bar


@dataclass(frozen=True, eq=False)
class Extraction:
    """The table, with a row for each patient who is in, and how it came about.

    Attributes
    ----------
    origin
        The definition, who was left out and why, and the findings.
    roles
        The table's ID, outcome and time.
    rare
        By file, the tests and codes that too few patients have.
    ids, left_out
        All the patients in the files; and by ID, why each of those who are not in the table is not.

    Examples
    --------
    >>> extraction = clinml.extract_table(clinml.write_linked_sample("linked"))
    >>> extraction.table().names[-2:], extraction.roles.id
    (['outcome', 'follow_up_days'], 'patient_id')
    """

    frame: pd.DataFrame
    origin: Origin
    roles: Roles
    rare: dict[str, tuple[str, ...]] = field(default_factory=dict)
    ids: pd.Series = field(default_factory=pd.Series)
    left_out: pd.Series = field(default_factory=pd.Series)

    @property
    def name(self) -> str:
        """For its file, without the ending."""
        return "_".join(re.findall(r"\w+", (self.roles.outcome_name or "extracted").casefold()))[:60] or "extracted"

    @property
    def events(self) -> int:
        return int((self.frame[OUTCOME] == EVENT).sum()) if self.roles.outcome else 0

    @property
    def inputs(self) -> int:
        return len(set(self.frame.columns) - {self.roles.id, OUTCOME, TIME, *self.roles.exclude})

    @property
    def is_synthetic(self) -> bool:
        return SYNTHETIC in self.origin.findings

    def file(self, name: str = "extracted.csv") -> tuple[bytes, Origin]:
        """The table as CSV or Parquet, by the name's ending, and the origin that goes with those bytes."""
        buffer = io.BytesIO()
        if name.casefold().endswith(".parquet"):
            pyarrow.parquet.write_table(pa.Table.from_pandas(self.frame, preserve_index=False), buffer)
        elif name.casefold().endswith(".csv"):
            texts = {name: defused(cells) for name, cells in self.frame.select_dtypes(exclude="number").items()}
            table = pa.Table.from_pandas(self.frame.assign(**texts), preserve_index=False)
            pyarrow.csv.write_csv(table.rename_columns(defused(pd.Series(self.frame.columns)).tolist()), buffer)
        else:
            raise DataError(f"The table is written as .csv or .parquet, and {name} is neither.")
        content = buffer.getvalue()
        return content, replace(self.origin, roles=self.roles, digest=hashlib.sha256(content).hexdigest())

    def table(self, name: str = "extracted.csv") -> Table:
        """Ready for ``make_cohort``, with ``roles``."""
        content, origin = self.file(name)
        return read_bytes(content, name, origin=origin)


def extract_table(
    definition: Definition | str | Path,
    folder: str | Path | None = None,
    progress: Progress | None = None,
    *,
    confined: bool = False,
) -> Extraction:
    """Build one row for each patient from linked files.

    The files are looked for in ``folder``: by default, beside the definition's file. ``confined`` refuses any other.

    Examples
    --------
    >>> extraction = clinml.extract_table(clinml.write_linked_sample("linked"))
    >>> len(extraction.frame) + sum(step.left_out for step in extraction.origin.steps)
    1200
    """
    if not isinstance(definition, Definition):
        folder = folder or Path(definition).parent
        definition = Definition.read(definition)
    with open_linked(definition, Path(folder or "."), progress, confined) as linked:
        return build(linked)


def build(linked: Linked, wanted: Wanted | None = None, is_followed: bool = True) -> Extraction:
    """``wanted`` has a model's inputs, where the table is for one."""
    definition = linked.definition
    outcome = definition.outcome
    linked.database.stage("Finding who is in", 0.05, _INPUTS_SPAN[0])
    population = find_population(linked, is_new=not is_followed)
    onset = leave_out_prevalent(linked, population) if outcome else None
    # Before anyone is left out for what came later, which could otherwise decide what is rare, or the commonest unit.
    inputs = _inputs(linked, population, wanted)
    columns = [Built(linked.own.find(definition.patients.id) or "id", linked.ids.to_numpy())]
    if person := definition.patients.person:
        columns.append(Built(person, linked.texts(person).fillna(linked.ids).to_numpy()))
    roles = Roles(id=columns[-1].stem, exclude=tuple(each.stem for each in columns[:-1]))
    columns += inputs
    if outcome and not is_followed:
        leave_out_unscreenable(linked, population, outcome)
    elif outcome and onset is not None:
        linked.database.stage("Following the patients up", _INPUTS_SPAN[1], 1)
        followed = follow(linked, population, outcome, onset)
        columns += [Built(OUTCOME, followed.outcomes), Built(TIME, followed.days)]
    if not population.is_in.any():
        reasons = (f"{step.reason.lower()} ({step.left_out:,})" for step in population.steps)
        raise DataError(f"No patient is left. They were left out for: {listing(reasons)}.")
    if repeated := [name for name, times in Counter(each.stem.casefold() for each in columns).items() if times > 1]:
        raise DataError(
            f"Two columns would be called '{repeated[0]}'. Keep only one, or give one file of measurements a 'suffix' "
            "or one file of diagnoses another 'prefix'."
        )
    origin = Origin(
        definition=definition.to_toml(),
        patients=len(linked),
        steps=tuple(population.steps),
        units={each.header: each.unit for each in inputs if each.unit},
        labs={each.header: each.lab for each in inputs if each.lab and (each.lab != NO_LAB or recognise(each.header))},
        findings=tuple(_findings(linked)),
        codes=linked.codes,
        words={each.header: each.words for each in inputs if each.words},
    )
    frame = pd.DataFrame({each.header: each.values[population.is_in] for each in columns}, copy=False)
    if outcome and is_followed:
        roles = _with_outcome(roles, outcome, frame[OUTCOME].to_numpy(), frame[TIME].to_numpy())
        origin = replace(origin, endings=_endings(outcome, frame[OUTCOME].to_numpy()))
    reasons = pd.Categorical.from_codes(population.reasons, [step.reason for step in population.steps])
    return Extraction(frame, origin, roles, linked.rare, linked.ids, pd.Series(reasons, linked.ids).dropna())


def _endings(outcome: OutcomeDefinition, outcomes: np.ndarray) -> dict[str, int]:
    endings = {EVENT: "Had the outcome", CENSORED: "Free of it when last followed", COMPETING: "Died first"}
    if outcome.is_death:
        endings = {EVENT: "Died", CENSORED: "Alive when last followed"}
    elif outcome.died is None:
        del endings[COMPETING]
    return {words: int((outcomes == code).sum()) for code, words in endings.items()}


def _with_outcome(roles: Roles, outcome: OutcomeDefinition, outcomes: np.ndarray, days: np.ndarray) -> Roles:
    roles = replace(roles, outcome=OUTCOME, outcome_name=outcome.label, positive=(str(EVENT),))
    if outcome.yes_no:
        return replace(roles, time="", exclude=(*roles.exclude, TIME))
    return replace(
        roles,
        competing=(str(COMPETING),) if COMPETING in outcomes else (),
        time=TIME,
        time_unit="days",
        horizon=min(proposed_horizon(FollowUp(days, outcomes, 1), "days"), _LONGEST_HORIZON),
    )


def _findings(linked: Linked) -> list[Finding]:
    return [SYNTHETIC, *linked.findings] if is_sample(linked.ids) else linked.findings


def _inputs(linked: Linked, population: Population, wanted: Wanted | None) -> list[Built]:
    definition = linked.definition
    inputs = _own_columns(linked, population, wanted)
    taken = {name.casefold() for name in (*_LIKE_IDS, *definition.patients.keep, *(each.stem for each in inputs))}
    tests: dict[Any, list[Measurements]] = defaultdict(list)
    histories: dict[str, list[Diagnoses]] = defaultdict(list)
    for part in definition.measurements:
        tests[part.suffix, part.lookback_days, part.summaries, part.tests].append(part)
    for coded in definition.diagnoses:
        histories[coded.prefix].append(coded)
    spans = pairwise(np.linspace(*_INPUTS_SPAN, len(tests) + len(histories) + 1).tolist())
    for measurements in tests.values():
        linked.database.stage(f"Summarising {measurements[0].file}", *next(spans))
        inputs += measurement_inputs(linked, population, measurements, taken, wanted)
    for diagnoses in histories.values():
        linked.database.stage(f"Summarising {diagnoses[0].file}", *next(spans))
        inputs += history_inputs(linked, population, diagnoses, wanted)
    return inputs


def _own_columns(linked: Linked, population: Population, wanted: Wanted | None) -> list[Built]:
    part = linked.definition.patients
    outcome = linked.definition.outcome
    moments = (outcome.follow_up_end, outcome.died) if outcome else ()
    later = {linked.own.find(moment) for moment in moments if isinstance(moment, str)} - {None}
    has_age = population.ages is not None and bool(part.birth or part.age_year)
    built = [Built("age", population.ages)] if has_age and population.ages is not None else []
    for header in part.keep:
        if linked.own.find(header) in later:
            raise DataError(f"'{header}' tells what happened after screening, so it cannot be kept as an input.")
        name = part.rename.get(header, header)
        is_replaced = has_age and name.casefold() == "age"
        is_unneeded = wanted is not None and name not in wanted and not linked.own.find(header)
        if not (is_replaced or is_unneeded):
            built.append(Built(name, _as_numbers(linked, linked.texts(header))))
    return built


def _as_numbers(linked: Linked, texts: pd.Series) -> Any:
    """Numbers where every cell is a bare one, so that the table has one decimal mark. Anything else stays as it is."""
    cells = pd.Series(texts.dropna().unique(), dtype="str")
    if cells.str.fullmatch(r"[-+]?[\d.,' ]+(?:[eE][-+]?\d+)?").all() and not cells.str.fullmatch(r"0\d+").any():
        numbers = numbers_of(linked, texts)
        if (np.isnan(numbers) == texts.isna()).all():
            return numbers
    return texts.array
