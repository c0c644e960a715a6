"""Everything that keeps a file from being scored, found at once, and the draft of a mapping that would answer it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from clinml.base import Advice, DataError, Floats, count, listing, suggest
from clinml.clinical import ANALYTES, pretty, unit_key
from clinml.data import Column, Table
from clinml.data.columns import CellReader, Input, Profile, Readout, Verdict, category_of, plain_number
from clinml.data.values import MISSING, label_key
from clinml.screening.checks import (
    CLEARLY_NEARER,
    FEWEST_TO_JUDGE_A_COLUMN,
    atypical_median,
    doubted_units,
    enough_of,
    nearer_unit,
    scale_factor,
)
from clinml.screening.model import ScreeningModel
from clinml.screening.new_file.mapping import UNDECIDED, FileMapping
from clinml.screening.new_file.matching import (
    find_matches,
    match_columns,
    other_sex_codes,
    placed_labels,
    reader_for,
    same_name,
    stated_unit,
    usual_categories,
)

ProblemKind = Literal["columns", "unit", "scale", "codes", "missing"]
MOST_LABELS = 30  # of a column, offered for placing; more are free text
_MANY_UNKNOWN = 0.2  # of the filled cells: no longer slips, but another coding
_MOST_NAMED = 25
_FEWEST_FOR_ALL = 5  # values; where fewer are all strange, the patients may be, and not the column


@dataclass(frozen=True)
class Problem:
    """One reason not to score a file.

    Attributes
    ----------
    kind
        ``columns``: which column is which input. ``unit``: numbers that cannot be read or converted. ``scale``: numbers
        that look like another unit. ``codes``: labels that look like another coding. ``missing``: numbers that look
        like codes for 'not done'.
    message
        What is wrong and what to do, for any front end. ``option`` is what answers it on the command line.
    holds_up_file
        Otherwise only its own rows go unscored.
    likely_unit
        The one unit in which the column's values would be usual, if there is just one.
    """

    kind: ProblemKind
    message: str
    input: str | None = None
    column: str | None = None
    option: str = ""
    holds_up_file: bool = True
    likely_unit: str | None = None

    def __str__(self) -> str:
        return str(Advice(self.message, self.option))


class UnmappedFile(DataError):
    """A file that cannot be scored until its ``problems`` are answered."""

    def __init__(self, source: str, problems: list[Problem]) -> None:
        self.problems = problems
        numbered = [f"({number}) {problem.message}" for number, problem in enumerate(problems, 1)]
        listed = " ".join(numbered) if len(problems) > 1 else problems[0].message
        draft = "or draft answers with clinml mapping MODEL FILE --out FILE.toml, and give --mapping FILE.toml"
        options = "; ".join([*(problem.option for problem in problems if problem.option), draft])
        super().__init__(f"{source} has {count(len(problems), 'problem')}. {listed}", options)


def with_options(
    model: ScreeningModel,
    table: Table,
    mapping: FileMapping | None,
    units: Mapping[str, str],
    female: str | None,
    missing: Mapping[str, tuple[str, ...]] | None = None,
) -> FileMapping:
    """The mapping, overruled by units and missing codes, by column or by input, and by a code for women."""
    mapping = mapping or FileMapping()
    columns = match_columns(model.inputs, table, mapping) if units or missing else {}
    codes = {columns[name].name if name in columns else name: words for name, words in (missing or {}).items()}
    mapping = replace(mapping, missing=mapping.missing | codes)
    declared = {(columns.get(name) or table[name]).name: unit for name, unit in units.items()}
    factors = {name: factor for name, factor in mapping.factors.items() if name not in declared}
    return replace(mapping, units=mapping.units | declared, factors=factors, female=female or mapping.female)


def find_problems(model: ScreeningModel, table: Table, mapping: FileMapping | None = None) -> list[Problem]:
    """Every problem of the file. With none, it can be scored."""
    mapping = (mapping or FileMapping()).for_table(table)
    matches = find_matches(model.inputs, table, mapping)
    names = [each.name for each in model.inputs]
    problems = []
    for column_name, name in mapping.columns.items():
        if name and name not in names:
            message = f"'{column_name}' is mapped to '{name}', which is no input of this model. {suggest(name, names)}"
            problems.append(Problem("columns", message, column=column_name))
    for name, rivals in matches.rivals.items():
        quoted = listing(f"'{column.name}'" for column in rivals)
        problems.append(Problem("columns", f"The columns {quoted} could each be the input '{name}'. Say which.", name))
    names = [each.name for each in model.used_inputs]
    absent = [name for name in names if name not in matches.columns and name not in matches.rivals]
    if needed := [model.inputs[at].name for at in model.required if model.inputs[at].name in absent]:
        for name in needed:
            problems.append(Problem("columns", f"The formula needs '{name}'. Say which column holds it.", name))
    elif len(names) - len(absent) < model.fewest_inputs:
        message = (
            f"It has {len(names) - len(absent)} of the model's {len(names)} inputs, and a risk needs at least "
            f"{model.fewest_inputs}. Missing columns: {listing(absent, _MOST_NAMED)}."
        )
        problems.append(Problem("columns", message))
    for each, profile in zip(model.inputs, model.profiles, strict=True):
        if each.name in names and (column := matches.columns.get(each.name)):
            check = _label_problem if each.categories else _number_problem
            unit = _unit_of_formula(each, column, mapping) if model.source else None
            if problem := check(each, profile, column, mapping) or unit:
                problems.append(replace(problem, input=each.name, column=column.name))
    faulty = {problem.input for problem in problems if problem.holds_up_file}
    return problems + _doubted_units(model, {k: v for k, v in matches.columns.items() if k not in faulty}, mapping)


def _unit_of_formula(each: Input, column: Column, mapping: FileMapping) -> Problem | None:
    """A paper has no training values to hold a column against, so only a lab's own usual values can show its unit."""
    is_stated = stated_unit(each, column, mapping) or column.stated_unit or column.cell_units()
    is_settled = is_stated or mapping.confirms(column) or column.name in mapping.factors
    if is_settled or not each.unit or (each.lab and not each.lab.overlap):
        return None
    message = f"The formula needs '{column.name}' in {pretty(each.unit)}, and the file does not say. Give its unit."
    return Problem("scale", message, option=f"--unit '{column.name}={each.unit}'")


def _doubted_units(model: ScreeningModel, columns: Mapping[str, Column], mapping: FileMapping) -> list[Problem]:
    """A file that states SI units for some tests may have them for a test whose unit it does not state."""
    units = {}
    medians = np.full(len(model.inputs), np.nan)
    for at, each in zip(model.used, model.used_inputs, strict=True):
        column = columns.get(each.name)
        if each.lab and column and not (column.cell_units() or column.name in mapping.factors):
            stated = stated_unit(each, column, mapping)
            units[at] = each.lab.find_unit(stated) if stated else each.unit
            readout = reader_for(each, model.profiles[at], column, mapping).read(column)
            known = readout.values[readout.entries]
            medians[at] = pd.Series(enough_of(known[~np.isnan(known)])).median()
    problems = []
    for at, other in doubted_units(model.inputs, model.profiles, units, medians).items():
        each = model.inputs[at]
        column = columns[each.name]
        # One patient's value may be unusual, but hardly the median of a whole column.
        is_median = (~column.missing).sum() >= FEWEST_TO_JUDGE_A_COLUMN
        in_other_unit = each.to_model(each.from_model(medians[[at]]), other)[0]
        usual = np.median(model.profiles[at].quantiles)
        is_settled = is_median and abs(medians[at] - usual) < abs(in_other_unit - usual) / CLEARLY_NEARER
        if not (is_settled or stated_unit(each, column, mapping) or column.stated_unit or mapping.confirms(column)):
            message = (
                f"Other tests in this file are in another system of units than the model's, and '{column.name}' could "
                f"be in {pretty(units[at])} or in {pretty(other)}. Give its unit."
            )
            problems.append(Problem("scale", message, each.name, column.name, f"--unit '{column.name}=UNIT'"))
    return problems


def _number_problem(each: Input, profile: Profile, column: Column, mapping: FileMapping) -> Problem | None:
    try:
        reader = reader_for(each, profile, column, mapping)
        readout = reader.read(column)
    except DataError as error:
        return Problem("unit", error.sentence, option=error.option)
    if problem := _unread_column(reader, readout, column):
        return problem
    if not mapping.confirms(column) and (
        problem := _scale_problem(reader, profile, column, mapping, readout.row_amounts)
        or _range_problem(reader, profile, column, readout.row_amounts)
    ):
        return problem
    codes, rows = np.unique(readout.written[readout.entries[readout.rows(Verdict.STRAY_CODE)]], return_counts=True)
    if not len(codes):
        return None
    found = listing(f"{code:.10g} in {count(int(number), 'row')}" for code, number in zip(codes, rows, strict=True))
    return Problem(
        "missing",
        f"Column '{column.name}' has {found}, far from the model's range ({each.show(profile.low)} to "
        f"{each.show(profile.high)}). Say whether that stands for missing, or is a true value.",
        option=f"--missing '{column.name}={codes[0]:.10g}' or --missing '{column.name}=not:{codes[0]:.10g}'",
        holds_up_file=False,
    )


def _unread_column(reader: CellReader, readout: Readout, column: Column) -> Problem | None:
    """One such cell costs only its own row a risk. Where most have the same fault, one answer mends them all."""
    most = max(1, column.counts.sum() / 2)
    if readout.rows(Verdict.WRONG_UNIT).sum() > most:
        needed = pretty(reader.own_unit) or "one unit"
        message = f"Column '{column.name}' is in {listing(column.cell_units())}, but the model needs {needed}."
        return Problem("unit", f"{message} Give a factor, or convert it.")
    if column.decimal is None and readout.rows(Verdict.AMBIGUOUS).sum() > most:
        return Problem("unit", column.ambiguity().sentence, option="--decimal . or --decimal ,")
    return None


def _scale_problem(
    reader: CellReader, profile: Profile, column: Column, mapping: FileMapping, amounts: Floats
) -> Problem | None:
    each = reader.input
    has_factor = column.name in mapping.factors
    is_unstated = not (has_factor or stated_unit(each, column, mapping) or column.cell_units())
    if is_unstated and (problem := _other_known_unit(each, profile, column, amounts)):
        return problem
    factor = scale_factor(profile, each.to_model(amounts, reader.own_unit))
    declared = None if has_factor else mapping.units.get(column.name)
    if factor is None or (declared and _vouches_for_scale(reader, profile, amounts, declared)):
        return None
    size = f"{plain_number(factor, 2)} times" if factor > 1 else f"1/{plain_number(1 / factor, 2)} of"
    converted = ", even once converted" if has_factor or reader.own_unit != each.unit else ""
    found = f"The values of '{column.name}' are about {size} the training values{converted}"
    if each.lab:
        message = f"{found}, which were in {pretty(each.unit)}. Give their unit, or confirm that they are right."
        return Problem("scale", message, option=f"--unit '{column.name}=UNIT'")
    return Problem("scale", f"{found}. Give a factor to the training file's unit, or confirm that they are in it.")


def _range_problem(reader: CellReader, profile: Profile, column: Column, amounts: Floats) -> Problem | None:
    each = reader.input
    values = each.to_model(amounts[~np.isnan(amounts)], reader.own_unit)
    if len(values) < _FEWEST_FOR_ALL or not profile.is_outside(values).all():
        return None
    return Problem(
        "scale",
        f"Every value of '{column.name}' is outside the model's range ({each.show(profile.low)} to "
        f"{each.show(profile.high)}), where the model is untested. Give their {'unit' if each.lab else 'factor'}, or "
        "confirm that they are right.",
        option=f"--unit '{column.name}=UNIT'" if each.lab else "",
    )


def _other_known_unit(each: Input, profile: Profile, column: Column, amounts: Floats) -> Problem | None:
    median = atypical_median(each, profile, amounts)
    if median is None and (other := nearer_unit(each, profile, amounts)):
        return Problem(
            "scale",
            f"The values of '{column.name}' would be unusual for this model in {pretty(each.unit)}, and usual in "
            f"{pretty(other)}. Give their unit.",
            option=f"--unit '{column.name}={other}' or --unit '{column.name}={each.unit}'",
        )
    if median is None or each.lab is None:
        return None
    others = each.lab.typical_units(median)
    if not others and same_name(each, column):
        return None
    seems = f"look like {pretty(others[0])}" if others else f"do not look like {each.lab.label}"
    return Problem(
        "scale",
        f"The values of '{column.name}' {seems}, and the model expects {pretty(each.unit)}. Give their unit.",
        option=f"--unit '{column.name}={others[0] if others else 'UNIT'}'",
        likely_unit=others[0] if len(others) == 1 else None,
    )


def _vouches_for_scale(reader: CellReader, profile: Profile, amounts: Floats, declared: str) -> bool:
    """Whether a unit from the user says that the values are on the training file's scale. Where that file gave no
    unit, it does, unless a conversion from it would explain the difference."""
    each = reader.input
    if each.unit:
        return unit_key(reader.own_unit or "") == unit_key(each.unit)
    analyte = ANALYTES.get(each.analyte or "")
    unit = analyte.find_unit(declared) if analyte else None
    if analyte is None or unit is None:
        return True
    conversions = (analyte.convert(amounts, unit, other) for other in analyte.all_units)
    return all(scale_factor(profile, values) for values in conversions)


def file_labels(column: Column) -> list[str]:
    """The column's commonest labels, one spelling of each, in order."""
    sizes = np.bincount(column.codes, minlength=len(column.cells))
    labels: dict[str, str] = {}
    for position in np.argsort(-sizes, kind="stable"):
        cell = str(column.cells[position])
        if not MISSING.fullmatch(cell):
            labels.setdefault(label_key(cell), cell)
        if len(labels) == MOST_LABELS:
            break
    return sorted(labels.values())


def _label_problem(each: Input, profile: Profile, column: Column, mapping: FileMapping) -> Problem | None:
    placed = placed_labels(column, mapping)
    trained = f"the model knows {listing(each.categories)}"
    if wrong := [category for category in placed.values() if category and not category_of(each, category)]:
        return Problem("codes", f"A label of '{column.name}' is mapped to '{wrong[0]}', but {trained}.")
    cells = column.cells.tolist()
    usual = dict(zip(cells, usual_categories(each, column, mapping.female), strict=True))
    unplaced = [cell for cell in cells if label_key(cell) not in placed and not MISSING.fullmatch(cell)]
    if not unplaced or mapping.confirms(column):
        return None
    if each.female and mapping.female and not placed:
        others = other_sex_codes(column, mapping.female)
        if len(others) > 1:
            return Problem(
                "codes",
                f"With '{mapping.female}' as the code for women, '{column.name}' must have one other code, but it has "
                f"{listing(sorted(others))}. Correct the code, or say what each one means.",
            )
    is_recoded = any(
        usual[cell] and usual[cell] != category_of(each, placed[label_key(cell)])
        for cell in cells
        if placed.get(label_key(cell))
    )
    if not (is_recoded or _is_other_coding(each, profile, column, usual, placed)):
        if any(usual.values()) or any(placed.values()) or all(usual[cell] == "" for cell in unplaced):
            return None
        return Problem(
            "codes",
            f"No label of '{column.name}' is known: it has {listing(unplaced)}, but {trained}. Say what each means.",
            holds_up_file=bool((~column.missing).sum() >= _FEWEST_FOR_ALL),
        )
    if placed:
        return Problem("codes", f"'{column.name}' is recoded in part. Say also what these mean: {listing(unplaced)}.")
    unknown = [cell for cell in unplaced if usual[cell] is None]
    found = f"Column '{column.name}' has the code {listing(unknown)}, but {trained}."
    if each.is_sex and not each.female:
        return Problem("codes", f"{found} It was not told which of those is female. Say which is which of the file's.")
    if each.is_sex and not mapping.female:
        return Problem("codes", f"{found} Give the code for women, or say what each means.", option="--female CODE")
    return Problem("codes", f"{found} Its other codes may differ too. Say what each means, or confirm that they don't.")


def _is_other_coding(
    each: Input, profile: Profile, column: Column, usual: dict[str, str | None], placed: dict[str, str]
) -> bool:
    """Whether the unknown codes suggest that the known ones are misread too, as the 1 of 1/2 would be for 0/1."""
    sizes = np.bincount(column.codes[~column.missing], minlength=len(usual))
    is_known = np.array([bool(category) for category in usual.values()])
    is_unknown = np.array([category is None for category in usual.values()]) & (sizes > 0)
    if not is_unknown.any():
        return False
    if each.is_sex and "h" in column.cells[is_unknown].str.lower():  # beside the Spanish H, M is mujer
        return True
    is_code = is_unknown & column.parsed.readable
    if each.is_sex and not each.female and not is_known.any():
        return True
    if not is_code.any():
        return False
    is_unplaced = np.array([label_key(cell) not in placed for cell in usual])
    if sizes[is_code & is_unplaced].sum() > _MANY_UNKNOWN * sizes.sum():
        return True
    commonest = each.categories[int(np.argmax(profile.shares))]
    if is_known.any() and commonest not in usual.values():
        return True
    numbers = column.cell_numbers.tolist()
    for shift in (-1, 1):
        fits = [not math.isnan(number) and bool(category_of(each, f"{number + shift:g}")) for number in numbers]
        if sizes[fits].sum() > sizes[is_known].sum():
            return True
    return False


def draft(model: ScreeningModel, table: Table, mapping: FileMapping) -> str:
    """A mapping as TOML, with the matched columns filled in, and each open problem as a comment above it."""
    mapping = mapping.for_table(table)
    problems = find_problems(model, table, mapping)
    matched = match_columns(model.inputs, table, mapping)
    labels = dict(mapping.labels)
    for problem in problems:
        if problem.kind == "codes" and problem.column:
            placed = placed_labels(table[problem.column], mapping)
            found = file_labels(table[problem.column])
            labels[problem.column] = {label: placed.get(label_key(label), UNDECIDED) for label in found}
    columns = mapping.columns | {column.name: name for name, column in matched.items()}
    comments = [f"To settle: {problem.message}" for problem in problems]
    if absent := [each.name for each in model.used_inputs if each.name not in matched]:
        comments.append(f"Inputs without a column: {listing(absent, len(absent))}.")
    comments += [
        "",
        'confirmed = ["COLUMN"]   before any [table]: its numbers and codes mean what they did in training',
        '[columns]         COLUMN = "INPUT", or "" if it is none',
        '[units]           COLUMN = "UNIT"',
        "[factors]         COLUMN = 10, to multiply it into the training file's unit",
        '[missing]         COLUMN = [0, 999] for codes of missing values, or ["not:999"] for a true value',
        f'[labels.COLUMN]   LABEL = "CATEGORY", or "" for missing. Replace each "{UNDECIDED}"',
    ]
    printable = ("".join(letter if letter.isprintable() else " " for letter in line) for line in comments)
    head = "".join(f"# {line}".rstrip() + "\n" for line in printable)
    return f"{head}\n{replace(mapping, columns=columns, labels=labels).to_toml()}"
