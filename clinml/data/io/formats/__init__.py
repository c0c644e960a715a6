"""A file's bytes as a Grid. Each format has a module, and one library that parses it."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from .by_content import open_grid
    from .delimited import delimited_grid
    from .frames import frame_grid, holds_ids, row_names_header
    from .workbooks import visible_sheets
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
