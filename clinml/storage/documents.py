"""What the study folder and the model file share: JSON with a format version, and one way of refusing a bad file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clinml.base.errors import StoreError
from clinml.base.records import plain
from clinml.evidence.results import FORMAT


def json_bytes(document: Any) -> bytes:
    return json.dumps(plain(document), indent=1, allow_nan=False).encode()


def read_document(content: bytes, what: str) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(content)
    if document["format"] > FORMAT:
        raise StoreError(
            f"{what} was saved by a newer clinml (format {document['format']}). Upgrade clinml to open it."
        )
    return document


@contextmanager
def opening(what: str, kind: str) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except OSError as error:
        if isinstance(error, FileNotFoundError) and error.filename:
            lacking = Path(error.filename)
            if lacking != Path(what) and lacking.parent.is_dir():
                raise StoreError(f"Cannot open {what}: it lacks its file {lacking.name}.") from error
        raise StoreError(f"Cannot open {what}: {error.strerror or 'it is damaged'}.") from error
    except Exception as error:  # a damaged file can fail anywhere in any parser
        raise StoreError(
            f"{what} is not a whole clinml {kind}: it is cut short, altered or of another kind."
        ) from error
