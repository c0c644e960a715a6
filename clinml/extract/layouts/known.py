"""Layouts that are described in files: how each is recognised, and its definition. See docs/linked-files.md."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from clinml.base import DataError, home, parse_settings, settings_bytes
from clinml.extract.definition import Definition, OutcomeDefinition, explained
from clinml.extract.layouts.redcap import redcap
from clinml.extract.layouts.suggestion import Suggestion
from clinml.extract.layouts.survey import Survey, says

# The settings that name a column; several columns; and those whose keys are columns.
_ONE = """id time known name value unit specimen code version source_code label loinc birth age age_year person start
    end ancestor descendant index history_start follow_up_end died exported""".split()
_SEVERAL = ("keep", "columns", "key", "status")
_BY_COLUMN = ("where", "unless", "recode", "fill", "rename")
_NEEDED = {"id", "time", "name", "value", "columns", "key", "label", "start", "end", "via", "ancestor", "descendant"}
_NO_COLUMNS = ("latest", "last record")


class _Table(BaseModel):
    """A file is this table if it has all the ``columns``, and its name has ``named`` in it and not ``not_named``."""

    model_config = ConfigDict(extra="forbid")
    columns: list[str]
    needed: bool = False
    named: str = ""
    not_named: str = "(?!)"

    def fits(self, survey: Survey) -> bool:
        has_columns = all(any(map(survey.find, column.split("|"))) for column in self.columns)
        return has_columns and says(survey.stem, self.named) and not says(survey.stem, self.not_named)


class Layout(BaseModel):
    """``definition`` is written as any other, with the names of ``tables`` for files. One whose columns differ from
    project to project has a ``drafter`` in its place."""

    model_config = ConfigDict(extra="forbid")
    name: str
    notes: list[str] = []
    tables: dict[str, _Table]
    definition: dict[str, Any] = {}
    outcome_is_death: bool = False
    drafter: Literal["redcap"] | None = None

    @classmethod
    def read(cls, path: Path) -> "Layout":
        try:
            layout = cls(**parse_settings(settings_bytes(path), str(path), "be a layout"))
        except ValidationError as error:
            raise DataError(explained(error, str(path))) from None
        if not any(table.needed for table in layout.tables.values()):
            raise DataError(f"{path} would fit any files. Give one of its tables: needed = true.")
        return layout

    def draft(self, surveys: list[Survey]) -> Suggestion | None:
        """None if these files are not of this layout."""
        found = {name: list(filter(table.fits, surveys)) for name, table in self.tables.items()}
        if not all(found[name] for name, table in self.tables.items() if table.needed):
            return None
        if self.drafter:
            return redcap(next(iter(found.values()))[0])
        try:
            return self._filled_in(_Filler(found))
        except ValidationError as error:
            raise DataError(explained(error, f"The layout {self.name}")) from None
        except (AttributeError, TypeError, KeyError):
            raise DataError(f"The layout {self.name} has no definition of the right form for these files.") from None

    def _filled_in(self, filler: "_Filler") -> Suggestion:
        settings = dict(self.definition)
        patients = filler.block(settings.pop("patients"), None) or {}
        own = filler.found[self.definition["patients"]["file"]][0]
        outcome = dict(settings.pop("outcome", {}))
        name = outcome.pop("name", None)
        ending = (filler.block(outcome, own) or {}) | ({"name": name} if name else {})
        for section in ("measurements", "diagnoses"):
            settings[section] = [each for part in settings.get(section, ()) for each in filler.parts(part)]
        definition = Definition.model_validate(settings | {"patients": {"index": 0} | patients})
        if ending.keys() & {"codes", "groups", "file"} or (self.outcome_is_death and "died" in ending):
            definition = definition.changed(outcome=OutcomeDefinition(**ending))
        checked = OutcomeDefinition.model_validate({"died": 0} | ending)
        ending = {key: getattr(checked, key) for key in ending.keys() - {"codes", "groups", "name"}}
        return Suggestion(self.name, definition, list(self.notes), "index" not in patients, ending)


class _Filler:
    """Puts the files and their columns into a layout's definition, and drops whatever they lack."""

    def __init__(self, found: Mapping[str, list[Survey]]) -> None:
        self.found = found

    def _surveys(self, table: str) -> list[Survey]:
        if table not in self.found:
            raise DataError(f"A layout names the file '{table}', which is not among its [tables].")
        return self.found[table]

    def parts(self, settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """One for each file that is its table and has rows."""
        for survey in self._surveys(settings["file"]):
            if len(survey.rows) and (part := self.block(settings, survey, is_chosen=True)):
                yield part

    def block(
        self, settings: Mapping[str, Any], survey: Survey | None, is_chosen: bool = False
    ) -> dict[str, Any] | None:
        filled: dict[str, Any] = {}
        if "file" in settings:
            survey = survey if is_chosen else next(iter(self._surveys(settings["file"])), None)
        if survey is None:
            return None
        timed = next(iter(self._surveys(settings["via"]["file"])), survey) if "via" in settings else survey
        for key, value in settings.items():
            value = survey.file if key == "file" else self._value(key, value, timed if key == "time" else survey)
            if value is None and key in _NEEDED:
                return None
            if value is not None:
                filled[key] = value
        return filled

    def _value(self, key: str, value: Any, survey: Survey) -> Any:
        if key in _BY_COLUMN:
            pairs = [(name if name == "*" else survey.find(name), own) for name, own in value.items()]
            if key == "fill":
                pairs = [(name, survey.find(other)) for name, other in pairs if name]
            return {name: own for name, own in pairs if name and own} or None
        if isinstance(value, dict):
            return self.block(value, survey)
        if key in _SEVERAL and isinstance(value, list):
            return [own for name in value if (own := _column(survey, name))] or (None if value else [])
        is_column = (key in _ONE or key in _SEVERAL) and isinstance(value, str) and value not in _NO_COLUMNS
        return _column(survey, value) if is_column else value


def _column(survey: Survey, names: str) -> str | None:
    """Of 'a|b', the first that the file has filled, or else the first that it has."""
    present = [own for name in names.split("|") if (own := survey.find(name))]
    return next((own for own in present if len(survey.cells(own))), next(iter(present), None))


def layouts(given: Iterable[Path] = ()) -> Iterator[Layout]:
    """The user's own come first."""
    folders = (home() / "layouts", Path(__file__).with_name("standards"))
    return map(Layout.read, [*given, *(path for folder in folders for path in sorted(folder.glob("*.toml")))])
