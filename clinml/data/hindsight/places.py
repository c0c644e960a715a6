"""Files keep their follow-up together, so an unexplained column in the midst of it probably belongs to it."""

from clinml.data.hindsight.doubt import Sheet
from clinml.data.suspect import Suspect

CODE = "after-screening"
_FROM_FOLLOW_UP = ("follow-up-time", "event-flag", "other-outcome", "record-of-stay", CODE)
_LONGEST_TAIL = 6  # a longer run after the follow-up is a panel of markers that was joined to the file
_TAIL_FOR_EACH_LATER = 3


def doubt_by_place(sheet: Sheet) -> None:
    later = {suspect.name for suspect in sheet.doubted(*_FROM_FOLLOW_UP)}
    if not later:
        return
    unexplained = [suspect for suspect in sheet.undoubted if not _is_explained(sheet, suspect)]
    for suspect in unexplained:
        beside = sheet.neighbours(suspect.name)
        if len(beside) == 2 and later.issuperset(beside):
            sheet.doubt(suspect, CODE, f"it stands between '{beside[1]}' and '{beside[0]}', which are later")
    _after_the_outcome(sheet, later, unexplained)


def _is_explained(sheet: Sheet, suspect: Suspect) -> bool:
    header = sheet.headers[suspect.name]
    return suspect.is_recognised or header.says_before or header.says_treatment or header.says_age


def _after_the_outcome(sheet: Sheet, later: set[str], unexplained: list[Suspect]) -> None:
    """Where the baseline is all on the left, and follow-up comes after the outcome, so does the rest of the file."""
    if sheet.outcome is None:
        return
    right = set(sheet.order[sheet.order.index(sheet.outcome) + 1 :])
    known = [suspect.name for suspect in sheet.undoubted if suspect.is_recognised]
    if not known or right.intersection(known):
        return
    tail = [suspect for suspect in unexplained if suspect.name in right]
    if len(tail) <= min(_LONGEST_TAIL, _TAIL_FOR_EACH_LATER * len(right & later), len(sheet.undoubted) - len(tail)):
        for suspect in tail:
            sheet.doubt(suspect, CODE, f"it stands to the right of '{sheet.outcome}', among columns that are later")
