"""Reading 1,000,000 rows by 20 columns: python -m benchmarks.reading [SOURCE FOLDER OF ANOTHER VERSION]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import measure, scratch

ROWS = 1_000_000
MEASUREMENTS = 16
READ = """
import sys, time
from clinml import read_table
start = time.process_time()
read_table(sys.argv[1])
print(time.process_time() - start)
"""


def patients() -> pd.DataFrame:
    random = np.random.default_rng(0)
    columns = {
        "patient_id": [f"P{row:07}" for row in range(ROWS)],
        "age": random.integers(50, 95, ROWS),
        "sex": random.choice(["F", "M"], ROWS),
        "dementia": random.integers(0, 2, ROWS),
    }
    labs = {f"lab_{at}": random.lognormal(at / 4, 0.3, ROWS).round(2) for at in range(MEASUREMENTS)}
    return pd.DataFrame(columns | labs)


def main() -> None:
    versions = [Path(__file__).resolve().parents[1], *map(Path, sys.argv[1:])]
    with scratch() as folder:
        frame = patients()
        frame.to_csv(Path(folder, "patients.csv"), index=False)
        frame.to_parquet(Path(folder, "patients.parquet"))
        for file in sorted(Path(folder).iterdir()):
            for version in versions:
                run = measure(sys.executable, "-c", READ, file, cwd=version)
                print(f"{file.name}, {version}: {float(run.output):.1f} CPU s, {run.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
