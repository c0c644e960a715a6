"""clinml extract against a hand-written DuckDB query, on synthetic files: python -m benchmarks.extract [ROWS ...]"""

import os
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks.common import Run, measure, scratch

TESTS = [f"test{number:02}" for number in range(20)]
ROWS_FOR_A_PATIENT = 100
DEFINITION = """
[patients]
file = "patients.csv"
id = "id"
index = "index_date"
keep = ["age"]

[[measurements]]
file = "labs.csv"
id = "id"
time = "date"
name = "test"
value = "value"
lookback_days = 730
summaries = ["last", "mean", "count"]
"""
_PIVOT = ", ".join(
    f"max(last) FILTER (test = '{test}') AS {test}, max(mean) FILTER (test = '{test}') AS {test}_mean, "
    f"coalesce(max(n) FILTER (test = '{test}'), 0) AS {test}_count"
    for test in TESTS
)
BY_HAND = f"""
SET memory_limit = '1500MB'; SET preserve_insertion_order = false;
COPY (
    WITH moments AS (
        SELECT id, test, date, avg(value) AS value FROM 'labs.csv' JOIN 'patients.csv' USING (id)
        WHERE date BETWEEN index_date - 730 AND index_date GROUP BY ALL
    ), tests AS (
        SELECT id, test, arg_max(value, date) AS last, avg(value) AS mean, count(*) AS n FROM moments GROUP BY ALL
    )
    SELECT * FROM (SELECT id, age FROM 'patients.csv') LEFT JOIN (SELECT id, {_PIVOT} FROM tests GROUP BY id) USING (id)
) TO 'by_hand.parquet'
"""


def write_files(folder: Path, rows: int) -> None:
    """Six years of results in no order, a third of them in the window."""
    patients = rows // ROWS_FOR_A_PATIENT
    with duckdb.connect() as connection:
        connection.sql(
            f"""SELECT range AS id, 40 + hash(range) % 50 AS age,
                DATE '2018-01-01' + (hash(range, 1) % 365)::INTEGER AS index_date FROM range({patients})"""
        ).write_csv(str(folder / "patients.csv"))
        connection.sql(
            f"""SELECT hash(range) % {patients} AS id, DATE '2015-01-01' + (hash(-range) % 2190)::INTEGER AS date,
                {TESTS}[1 + (hash(range * 7 + 1) % 20)::INTEGER] AS test, hash(range * 3 + 2) % 9999 / 100 AS value
                FROM range({rows})"""
        ).write_csv(str(folder / "labs.csv"))
    (folder / "definition.toml").write_text(DEFINITION)


def timed(folder: Path, *arguments: str) -> tuple[Run, float]:
    """With its processor time, which other work on the machine disturbs less."""
    before = os.times()
    run = measure(sys.executable, *arguments, cwd=folder)
    after = os.times()
    return run, after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    with scratch() as name:
        folder = Path(name)
        print("| Lab rows | Tool | Wall time | Processor time | Memory |\n|---|---|---|---|---|")
        for rows in map(int, sys.argv[1:] or (5_000_000, 50_000_000)):
            write_files(folder, rows)
            runs = {
                "clinml": timed(folder, "-m", "clinml", "extract", "definition.toml", "--out", "t.parquet"),
                "By hand": timed(folder, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", BY_HAND),
            }
            expected = pd.read_parquet(folder / "by_hand.parquet").sort_values("id").drop(columns="id")
            np.testing.assert_allclose(pd.read_parquet(folder / "t.parquet")[expected.columns], expected, rtol=1e-9)
            for tool, (run, seconds) in runs.items():
                print(
                    f"| {rows:,} | {tool} | {run.seconds:.1f} s | {seconds:.1f} s | {run.megabytes:,.0f} MB |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
