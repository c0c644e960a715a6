"""Typed records as JSON, and back."""

import math
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, TypeAdapter

Record = TypeVar("Record")
# A number that may be undefined: NaN in memory, and null in a file.
Figure = Annotated[float, BeforeValidator(lambda value: math.nan if value is None else value)]


def plain(value: Any) -> Any:
    """The same value in JSON's types. A record's ``WRITTEN_TOO`` names properties that readers of the file expect."""
    if is_dataclass(value):
        names = [each.name for each in fields(value)] + list(getattr(value, "WRITTEN_TOO", ()))
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, BaseModel):
        return plain(value.model_dump())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def restore(kind: type[Record], value: Any) -> Record:
    """A record, or a collection of them, back from its JSON."""
    return _adapter(kind).validate_python(value)  # type: ignore[arg-type]


@cache
def _adapter(kind: type[Record]) -> TypeAdapter[Record]:
    return TypeAdapter(kind)
