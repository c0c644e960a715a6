"""Evidence that takes long: computed when first asked for, and kept with the study's model."""

from collections.abc import Callable

import pandas as pd

from clinml.study.study import Study


def cached_table(study: Study, name: str) -> pd.DataFrame | None:
    """The table, if it has been computed for the study's present model."""
    return study.cache.get(name, study.risk_fingerprint)


def slow_table(study: Study, name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    table = cached_table(study, name)
    if table is None:
        table = compute()
        study.cache.put(name, study.risk_fingerprint, table)
    return table
