"""What every layer needs: array types, errors, progress, findings and records."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from .arrays import Bools, Floats, Ints
    from .clarification import Answer, Clarification, OpenQuestions, require_answered
    from .collector import collect_seldom
    from .encoding import encoding_of
    from .errors import Advice, ClinmlError, DataError, RecipeError, StoreError, capitalised, count, listing, suggest
    from .extras import CLUSTER, NETWORKS, ONNX, Extra
    from .paths import BUNDLED, PACKAGE, home
    from .progress import Progress
    from .ranks import auc, placements
    from .records import Figure, plain, restore
    from .settings import parse_settings, require_fields, settings_bytes
    from .shell import Command, command_line, flags
    from .small_counts import SMALL, is_small
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
