"""Where clinml's own files and the user's saved studies are."""

import os
from pathlib import Path

from platformdirs import user_data_path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the pages and samples inside the package; a checkout has them beside it.
BUNDLED = PACKAGE / "_bundled" if (PACKAGE / "_bundled").is_dir() else PACKAGE.parent


def home() -> Path:
    """The folder of saved studies."""
    return Path(os.environ.get("CLINML_HOME") or user_data_path("clinml")).expanduser()
