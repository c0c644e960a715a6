"""One patient's records, in days from their index."""

from dataclasses import dataclass

import pandas as pd

from clinml.data.values import DAY
from clinml.extract.inputs import long_rows, test_names
from clinml.extract.patients import find_population
from clinml.extract.sources import Linked, coded_rows, codes_in

USED, TOO_EARLY, TOO_LATE = "In the window", "Before the window", "After screening: never an input"


@dataclass(frozen=True, eq=False)
class Timeline:
    """``records`` has a ``name``, a ``day`` and a ``use`` for each."""

    records: pd.DataFrame
    lookback_days: float


def timeline(linked: Linked, patient_id: str) -> Timeline:
    database = linked.database
    definition = linked.definition
    patient = int(linked.ids.index[linked.ids == patient_id][0])
    population = find_population(linked)
    index, closes = population.index[patient], population.closes[patient]
    records = []

    def add(name: str, time: float, known: float, lookback_days: float | None) -> None:
        is_early = lookback_days is not None and time < index - lookback_days * DAY
        records.append((name, (time - index) / DAY, TOO_LATE if known > closes else TOO_EARLY if is_early else USED))

    for tests in definition.measurements:
        rows = database.rows(
            f"""SELECT DISTINCT code, time, known FROM {long_rows(linked, tests, from_sample=True)}
                WHERE id = {database.constant(linked.keys[patient])} AND time IS NOT NULL
                    AND code IS NOT NULL AND cell IS NOT NULL"""
        )
        names = test_names(linked, tests, {code for code, *_ in rows})
        for code, time, known in rows:
            add(names[code][1].label, time, known, tests.lookback_days)
    for part in definition.diagnoses:
        labels = {code.cell: code.label for code in codes_in(linked, part).codes}
        query = (
            f"SELECT DISTINCT cell, time FROM {coded_rows(linked, part)} WHERE patient = {patient} AND time IS NOT NULL"
        )
        for cell, time in database.rows(query):
            if cell in labels:
                add(labels[cell], time, time, part.lookback_days)
    lookback_days = max((part.lookback_days for part in definition.measurements), default=0)
    return Timeline(pd.DataFrame(sorted(records), columns=["name", "day", "use"]), lookback_days)
