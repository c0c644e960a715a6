"""How long the dashboard takes to answer in Chromium, on a small and a large synthetic cohort.

A response runs from a click until the page's script has run. Name the numbers of rows, or none for the usual two.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common import scratch
from benchmarks.features import SIZES, write_files
from tests.browser.driver import Server, Visit, launch_chromium

PAGES = ["Data", "Explore", "Design", "Results", "Synthetic data", "Explain", "Screen", "Report", "Saved studies"]
VIEWS = ["Calibration", "Threshold", "Subgroups", "Methods compared", "Overview"]
PATIENT = {
    "Weight": "55",
    "Systolic pressure": "140",
    "Diastolic pressure": "70",
    "Creatinine": "1.2",
    "Glucose": "110",
}
_WATCH = """() => { window.took = new Promise(done => {
    const app = document.querySelector('[data-testid=stApp]'); let start;
    document.addEventListener('pointerdown', () => start = performance.now(), {once: true, capture: true});
    new MutationObserver((changes, observer) => {
        if (!start || app.dataset.testScriptState !== 'notRunning') return;
        observer.disconnect();
        done(performance.now() - start);
    }).observe(app, {attributeFilter: ['data-test-script-state']});
}); }"""


def response(visit: Any, action: Callable[[], None]) -> float:
    visit.page.evaluate(_WATCH)
    action()
    return visit.page.evaluate("window.took") / 1000


def report(what: str, seconds: list[float]) -> None:
    print(f"{what}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s", flush=True)


@contextmanager
def waited(visit: Any, what: str) -> Iterator[None]:
    """Until any work in the background has ended too. The driver's own pauses add some tenths of a second."""
    start = time.perf_counter()
    yield
    visit.finish()
    print(f"{what}: {time.perf_counter() - start:.1f} s", flush=True)


def use(visit: Any, folder: Path) -> None:
    visit.go("Design")
    with waited(visit, "Train and test"):
        visit.click("Train and test")
        report("A page during training", [response(visit, partial(visit.go, page)) for page in PAGES[:3]])
    for what, page in (("t-SNE and K-S", "Synthetic data"), ("Importances", "Explain")):
        with waited(visit, what):
            visit.go(page)
    with waited(visit, "Then the report, as PDF"):
        visit.go("Report")
        visit.finish()
        visit.download("Report (PDF)", folder / "report.pdf")
    report("A page", [response(visit, partial(visit.go, page)) for page in PAGES * 2])
    visit.go("Results")
    report("A tab", [response(visit, partial(visit.view, view)) for view in VIEWS * 2])
    visit.go("Screen")
    seconds = []
    for label, text in PATIENT.items():
        visit.type(label, text)
    for age in range(70, 75):
        visit.type("Age", str(age))
        seconds.append(response(visit, partial(visit.click, "Screen this patient")))
    report("One patient, scored and explained", seconds)


def use_elsewhere(visit: Any, other: Path) -> None:
    visit.view("Many patients")
    for what, page in (
        ("A file, with its list", "Screen"),
        ("Monitor", "Still right?"),
        ("Validate", "Another hospital"),
    ):
        visit.go(page)
        with waited(visit, what):
            visit.upload(other, "Upload" if page != "Another hospital" else "another hospital")


def main(rows: int) -> None:
    with scratch() as name, chdir(name), launch_chromium() as browser:
        folder = Path(name)
        write_files(rows)
        start = time.perf_counter()
        server = Server(home=folder / "home", cwd=folder)
        try:
            visit = Visit(browser, server.address())
            print(f"{rows:,} rows. From the command to the first page: {time.perf_counter() - start:.1f} s")
            with waited(visit, "Upload and inspect"):
                visit.upload(folder / "train.csv")
                visit.choose("Outcome column", "dementia")
            use(visit, folder)
            use_elsewhere(visit, folder / "other.csv")
        finally:
            server.stop()


if __name__ == "__main__":
    for size in sys.argv[1:] or SIZES:
        main(int(size))
