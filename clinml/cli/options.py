"""Options and output that several commands share."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from clinml.base import Advice, Answer, Clarification, ClinmlError, OpenQuestions, Progress
from clinml.data import Roles

if TYPE_CHECKING:
    from clinml.data import Table
    from clinml.evidence import StudyResults, ValidationResults

Command = Callable[..., None]
Data = Annotated[Path, typer.Argument(help="A table: CSV, TSV, Excel, Parquet, SPSS, Stata or SAS.")]
Model = Annotated[
    Path, typer.Argument(help="A study folder, a .clinml file, or a published model's .toml file or name.")
]
StudyFolder = Annotated[Path, typer.Argument(help="A study folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Jobs = Annotated[int | None, typer.Option(help="Worker processes. By default, one for each core, up to 8.")]
MappingFile = Annotated[
    Path | None, typer.Option(help="A saved mapping of the file's columns, units and labels.", metavar="FILE.toml")
]
Unencrypted = Annotated[
    bool, typer.Option("--unencrypted", help="Let patients' rows go to a scheduler on another machine without TLS.")
]
Prevalence = Annotated[
    str | None, typer.Option(help="Adapt the model to a clinic where this share have the outcome.", metavar="P")
]
WithPatientData = Annotated[bool, typer.Option("--with-patient-data", help="Allow a model that holds patients' rows.")]


_Way = Literal["cases", "matched", "survey"]


def _one(help: str, metavar: str, kind: Any = str) -> Any:
    return Annotated[kind | None, typer.Option(help=help, metavar=metavar)]


def _many(help: str, metavar: str) -> Any:
    return Annotated[list[str] | None, typer.Option(help=f"{help} May be repeated.", metavar=metavar)]


_READING = {
    "separator": _one("The separator of a text file: a character, or 'tab'.", "CHAR"),
    "decimal": _one("The decimal mark, for cells such as 1,234 that could be read either way.", ".|,"),
    "header_row": _one("The row that holds the header, from 1; 0 if there is none.", "N", int),
    "encoding": _one("The encoding of a text file, such as cp1250.", "NAME"),
    "sheet": _one("The sheet of a workbook. By default, the largest.", "NAME"),
}
_ROLES = {
    "outcome": _one("The outcome column, or a cut-off on it, such as 'CDR >= 0.5'.", "COL"),
    "outcome_name": _one("The outcome in words, for every report and model.", "TEXT"),
    "positive": _many("A label that is the event.", "LABEL"),
    "negative": _many("A label that is no event. With both options, other labels are left out.", "LABEL"),
    "above": _one("The event is a value above this number or percentile; with '>=', at it too.", "X|P%"),
    "below": _one("The event is a value below this number or percentile; with '<=', at it too.", "X|P%"),
    "time": _one("The follow-up time, or the date on which it ends; '' asks for a plain yes/no.", "COL"),
    "start": _one("The date or age at which follow-up starts, where --time is a date or an age.", "COL"),
    "horizon": _one("By when the event counts, in the unit of the time.", "H", float),
    "time_unit": _one(
        "What the time is counted in. By default, its header's word; for dates, days.", "days|months|years"
    ),
    "horizon_unit": _one("The horizon's unit, where it is not the time's.", "days|months|years"),
    "at_zero": _one("Whether to leave out patients whose event came at time zero.", "drop|keep"),
    "shared_ids": _one("Whether one ID at two sites, or in the study too, is the same person.", "same|different"),
    "visits": _one("With several rows a patient: predict from the first, from any, or as they are.", "first|any|own"),
    "visit_time": _one("The column that puts a patient's visits in order.", "COL"),
    "change": _many("With --visits any, a measurement whose change since the first visit is an input too.", "COL"),
    "competing": _many(
        "A label, such as death, that rules the event out; COL=LABEL for another column's; '' for none.", "LABEL"
    ),
    "stage": _many("A stage, from the mildest to the worst; '1,2' joins two labels.", "LABEL"),
    "classes": Annotated[
        list[str] | None,
        typer.Option("--class", help="One of several classes without an order; 'A,B' joins two.", metavar="LABEL"),
    ],
    "id": _one("The patient ID. By default it is found; '' says that there is none.", "COL"),
    "where": _many("Study only the rows that meet this condition, such as 'age >= 65'.", "CONDITION"),
    "exclude": _many("A column to leave out.", "COL"),
    "keep": _many("A column that is known on the day of screening, or to use though the audit would not.", "COL"),
    "known": _one("Every column was known on the day of screening, but for those that are surely later.", "all"),
    "real_rows": Annotated[bool, typer.Option("--real-rows", help="Rows that look made up or copied are real.")],
    "compare": _many("A score or risk in use, or a published model, to compare the model with. It is no input.", "COL"),
    "basic": _many("An input that costs nothing. By default, the demographics.", "COL"),
    "sampling": _one(
        "How the patients were chosen. Say it of chosen cases with follow-up.", "cases|matched|survey", _Way
    ),
    "prevalence": _one("The share with the outcome where the model will be used; '' if the file's own is right.", "P"),
    "matched": _one("The column of matched sets; '' says that there are none.", "COL"),
    "weight": _one("The column of survey or case-cohort weights; '' says that all rows count alike.", "COL"),
    "cluster": _one("The column of a survey's clusters (primary sampling units).", "COL"),
    "stratum": _one("The column of a survey's strata.", "COL"),
    "site": _one("The column of hospitals. In a study it is found by default; '' takes all as one.", "COL"),
    "later_from": _one("This column, and every one to its right, is only known after screening.", "COL"),
    "unit": _many("A column's unit.", "COL=UNIT"),
    "lab": _many("The measurement that a column holds, or 'none'.", "COL=NAME"),
    "female": _one("The code for women, where sex is a number.", "CODE"),
    "categorical": _many("A column of numbers that are codes.", "COL"),
    "missing": _many("A code that means 'not done'; 'not:88' if 88 is a true value; 'none' if none is.", "COL=CODE"),
    "choices": _one("A saved file of these choices. Options that are given too overrule it.", "FILE.toml", Path),
    "inputs_picked": Annotated[bool, typer.Option("--inputs-picked", help="Mark the inputs as picked after results.")],
}
ALL_ROLES = tuple(_ROLES)
SAMPLING_ROLES = ("sampling", "prevalence", *Roles.DESIGN_COLUMNS)
FOLLOW_UP_ROLES = ("time", "start", "time_unit", "competing", "at_zero")


def _pairs(texts: list[str] | None, flag: str) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in texts or []]
    if halves := [name or value for name, _, value in pairs if not (name and value)]:
        raise ClinmlError(f"--{flag} takes the form COLUMN=VALUE, not '{halves[0]}'.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _codes(texts: list[str] | None) -> dict[str, tuple[str, ...]]:
    codes: dict[str, tuple[str, ...]] = {}
    for text in texts or []:
        for name, words in _pairs([text], "missing").items():
            codes[name] = (*codes.get(name, ()), *re.split(r",\s*", words))
    return codes


def _asked_in_terminal(question: Clarification, role_names: tuple[str, ...]) -> Answer | None:
    """Only where a person sits at both ends, and the command has the whole set of options."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() and "known" in role_names):
        return None
    answers = [answer for answer in question.answers if answer.settings]
    if not answers:
        return None
    numbered = (f"  {number}. {answer.label} ({answer.option})" for number, answer in enumerate(answers, 1))
    advice = (f"  -  {Advice(answer.label, answer.option)}" for answer in question.answers if not answer.settings)
    say(["", question.sentence, *numbered, *advice], err=True)
    typed = typer.prompt("Type a number, or press Enter to stop", default="", show_default=False, err=True).strip()
    return {str(number): answer for number, answer in enumerate(answers, 1)}.get(typed)


def reads_table(*role_names: str) -> Callable[[Command], Command]:
    """Give a command the reading options, and these options on columns, gathered into ``options`` and ``roles``."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**given: Any) -> None:
            from clinml.data import Choices, ReadOptions

            options = ReadOptions(**{name: given.pop(name) for name in _READING})
            said = {name: given.pop(name) for name in role_names}
            units = _pairs(said.pop("unit", None), "unit")
            labs = _pairs(said.pop("lab", None), "lab")
            missing = _codes(said.pop("missing", None))
            said["stages"] = said.pop("stage", None)
            said["changes"] = said.pop("change", None)
            saved = said.pop("choices", None)
            picked = bool(said.pop("inputs_picked", False))
            rest: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in said.items() if v is not None}
            choices = Choices(Roles(**rest, units=units, labs=labs, missing=missing, picked=picked), options)
            if saved:
                choices = Choices.read(saved).overruled_by(choices)
            while True:
                try:
                    return command(**given, options=choices.options, roles=choices.roles)
                except OpenQuestions as stop:
                    if (answer := _asked_in_terminal(stop.questions[0], role_names)) is None:
                        raise
                    choices = choices.answered(answer)

        own = [p for p in inspect.signature(command).parameters.values() if p.name not in ("options", "roles")]
        added = {name: _ROLES[name] for name in role_names} | _READING
        extra = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if name in ("inputs_picked", "real_rows") else None,
                annotation=kind,
            )
            for name, kind in added.items()
        ]
        gathered.__signature__ = inspect.Signature([*own, *extra])  # type: ignore[attr-defined]
        gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *extra)}
        return gathered

    return decorate


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, where that is a terminal."""
    from rich import console, progress

    errors = console.Console(stderr=True)
    with progress.Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield Progress(lambda share, stage: bar.update(task, completed=share, description=stage))


def say(lines: Iterable[str], err: bool = False) -> None:
    """Print text that may come from a file, without the control characters that would drive a terminal."""
    for line in lines:
        typer.echo("".join(character if character.isprintable() else " " for character in line), err=err)


def offers(table: "Table", roles: Roles) -> Iterator[str]:
    from clinml.screening.published import fitting_models, library

    for key in fitting_models(table, roles):
        if key not in roles.compare:
            yield f"The table has all that the {library()[key].name} needs. To set a model against it: --compare {key}"


def say_results(results: "StudyResults | ValidationResults") -> None:
    from clinml.base.findings import merged
    from clinml.reporting.text import sentences

    say([sentences.headline(results.performance), sentences.patients(results), *sentences.summary(results)])
    if lines := merged((each for each in results.findings if not each.is_about("timing")), with_rows=True):
        say(["Findings:", *(f"  {'!' if line.limits else '-'} {line}" for line in lines)])
