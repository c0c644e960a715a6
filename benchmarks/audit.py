"""Time the audit of a table, and its growth with rows and with columns: python -m benchmarks.audit"""

import time

import numpy as np
import pandas as pd

import clinml

SIZES = ((15_000, 200), (30_000, 200), (60_000, 200), (15_000, 400), (15_000, 800))


def synthetic_table(rows: int, columns: int) -> pd.DataFrame:
    """Labs, counts, flags and labels, a tenth of them empty, and two endpoints with their times."""
    random = np.random.default_rng(0)
    makers = (
        lambda: random.normal(100, 15, rows).round(1),
        lambda: random.lognormal(1, 0.7, rows).round(2),
        lambda: random.poisson(3, rows),
        lambda: random.binomial(1, 0.2, rows),
        lambda: random.choice(["low", "middle", "high"], rows),
    )
    frame = pd.DataFrame({f"v{at}": makers[at % len(makers)]() for at in range(columns - 5)})
    frame = frame.mask(random.random(frame.shape) < 0.1)
    closed = random.uniform(1000, 3000, rows)
    death = random.exponential(6000, rows)
    relapse = random.exponential(4000, rows)
    end = np.minimum(closed, death)
    later = {"a": np.ceil(np.minimum(relapse, end)), "b": (relapse < end) * 1, "c": np.ceil(end), "y": death < closed}
    return pd.concat([frame, pd.DataFrame({"id": np.arange(rows), **later})], axis=1)


def main() -> None:
    clinml.inspect_table(clinml.read_table(synthetic_table(200, 20)), clinml.Roles("y"))  # loads the libraries
    for rows, columns in SIZES:
        table = clinml.read_table(synthetic_table(rows, columns))
        start = time.process_time()
        inspection = clinml.inspect_table(table, clinml.Roles("y"))
        seconds = time.process_time() - start
        print(f"{rows:,} x {columns}: {seconds:.2f} s; doubted {[doubt.column for doubt in inspection.doubts]}")


if __name__ == "__main__":
    main()
