"""What the benchmarks share: their outside tools, and running a whole process under a clock."""

import compileall
import os
import platform
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SHARED = Path(os.environ.get("CLINML_SHARED_FILES") or Path(__file__).resolve().parents[2] / "shared")
CLINML = Path(sys.executable).with_name("clinml")
NHANES = SHARED / "data" / "nhanes_cognition.csv"
NHANES_COLUMNS = "--outcome low_cognition --exclude cycle --exclude education --exclude race_ethnicity".split()
PAPER_ROWS = 14_763


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str
    cpu_seconds: float


def measure(*command: object, cwd: Path | None = None) -> Run:
    """Wall time, the most memory that the process or any one of its workers held, and its CPU time."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        peak = 0
        before = os.times()
        process = psutil.Popen([str(word) for word in command], stdout=output, stderr=subprocess.PIPE, cwd=cwd)
        while True:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, *(member.memory_info().rss for member in [process, *process.children(recursive=True)]))
            try:
                errors = process.communicate(timeout=0.1)[1]
                break
            except subprocess.TimeoutExpired:
                continue
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.decode()}")
        output.seek(0)
        after = os.times()
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        return Run(time.perf_counter() - start, peak / 2**20, output.read(), cpu)


def tool(name: str) -> list[object]:
    if not (SHARED / "tools" / name).is_file():
        sys.exit(f"This benchmark needs {SHARED / 'tools' / name}. CLINML_SHARED_FILES names that folder's parent.")
    return [sys.executable, SHARED / "tools" / name]


def make_cohort(folder: Path, rows: int, *options: str) -> Path:
    path = folder / f"cohort-{rows}{''.join(options)}.csv"
    if not path.exists():
        measure(*tool("make_cohort.py"), path, "--rows", rows, *options)
    return path


def scratch() -> tempfile.TemporaryDirectory[str]:
    compileall.compile_dir(Path(__file__).parents[1] / "clinml", quiet=1)  # as an installation does
    print(f"{platform.machine()}, {psutil.cpu_count()} cores, Python {platform.python_version()}", flush=True)
    return tempfile.TemporaryDirectory()
