"""clinml's Python API: file → Table → Cohort, Cohort + Recipe → Study, Study → reports and a ScreeningModel.

__init__.pyi lists the names. They are imported when first used, so that the command line and the first page come up
at once. The examples in their docstrings take for granted a ``table`` of the synthetic sample, its ``cohort``, a
``study`` and its ``model``, and a table of an ``other_site``.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
