"""The flow diagram of patients."""

from collections.abc import Sequence

from clinml.base import capitalised, count
from clinml.data import FlowStep
from clinml.data.outcome import WITH, WITHOUT
from clinml.evidence import masked, study_results
from clinml.evidence.cohort import competing_events, left_out_text, patient_flow
from clinml.reporting.charts import Box, Diagram, Exhibit, Passage, table_of
from clinml.study import Study

_Line = tuple[str, int | str]


def _box(lines: Sequence[_Line]) -> Box:
    title, *others = (
        f"{text}: {number}" if isinstance(number, str) else f"{text}: {number:,}" for text, number in lines
    )
    return Box(title, tuple(others))


def _number(text: str) -> int | str:
    """A count that is shown exactly stays a number in a workbook."""
    digits = text.replace(",", "")
    return int(digits) if digits.isdigit() else text


def _left_out(title: str, steps: Sequence[FlowStep]) -> list[_Line]:
    return [(title, _number(left_out_text(*steps))), *((step.reason, _number(left_out_text(step))) for step in steps)]


def _analysed(study: Study, unit: str) -> list[_Line]:
    cohort = study.cohort
    lines: list[_Line] = [(f"{unit} analysed", len(cohort))]
    if cohort.patients < len(cohort):
        lines.append(("Different patients among them", cohort.patients))
    groups = cohort.outcome.groups(cohort.target)
    for name, cell in zip(groups, masked([int(rows.sum()) for rows in groups.values()]), strict=True):
        lines.append((name, cell.shown))
        if name == WITHOUT and (competing := competing_events(cohort)):
            lines.append(("Of those, died first or had another end", competing))
    return lines


def flow(study: Study) -> Exhibit:
    cohort = study.cohort
    counted = patient_flow(cohort)
    unit = "Patients" if cohort.patients == len(cohort) else "Rows"
    is_linked = bool(cohort.origin and cohort.origin.definition)
    start = _number(counted.before(*counted.ineligible, *counted.dropped))
    here = [("Patients in the linked files" if is_linked else "Rows in the file", start)]
    passages: list[tuple[list[_Line], list[_Line]]] = []
    if counted.ineligible:
        passages.append((here, _left_out("Not eligible", counted.ineligible)))
        here = [("Eligible", _number(counted.before(*counted.dropped)))]
    if counted.dropped or not passages:
        passages.append((here, _left_out("Left out", counted.dropped) if counted.dropped else []))
    passages.append((_analysed(study, unit), []))

    train = study.final_split.train
    tested = study_results(study).tested
    events = capitalised(cohort.outcome.state) if cohort.outcome.question_names else WITH
    ends: list[list[_Line]] = [
        [("The final model was fitted on", len(train)), (events, int(cohort.y[train].sum()))],
        [
            (f"Tested while unseen, in {count(len(study.scores.outer), 'split')}", tested.rows),
            (events, tested.events),
        ],
    ]
    diagram = Diagram(
        tuple(Passage(_box(lines), _box(aside) if aside else None) for lines, aside in passages), tuple(map(_box, ends))
    )
    rows = [line for lines in (*(part for passage in passages for part in passage), *ends) for line in lines]
    reading = "From the data to the model and its test."
    if len(counted.ineligible) > 1:
        reading += " Each patient who is left out is counted under the first reason that applies."
    return Exhibit(
        "flow", "Flow of patients", reading, table_of(rows, "Step", "Number"), printed=False, diagram=diagram
    )
