"""Columns that say where or when a row was collected: a site, a survey wave or a calendar year.

A new patient has none of their old values, so they are no inputs. Holding out each value in turn shows how a model
travels. The word lists are model-labelled.
"""

import re
from dataclasses import replace
from datetime import date

import pandas as pd

from clinml.base import Answer, Clarification
from clinml.clinical import WORDS, header_words, squash, unaccented
from clinml.data.columns import MOST_SUBGROUPS, AuditedColumn, Header, Input
from clinml.data.roles import Roles
from clinml.data.table import Column, Table
from clinml.data.values import in_order

YEARS_IN_A_PERIOD = 5
_FEWEST_ROWS_A_SITE = 8  # on average; a 'hospital number' with fewer is a patient's
_LARGE_SITE = 30  # rows; a trial has a few such sites beside hundreds of small ones
_NEARLY_ALL = 0.95  # of the values; the rest may be slips, or codes for 'unknown'
_FIRST_YEAR = 1900
_FIRST_UNNAMED_YEAR = 1970  # without a header that says so, lower numbers may be measurements
_FIRST_SHORT_YEAR = 50  # as in 'year of operation: 64'

_CODE_WORDS = set("id code name no nr num number".split())
_STUDY_WORDS = set(
    "study trial survey nhanes data collection release recruiting recruitment enrolling enrolment enrollment "
    "participating".split()
)
_FILLERS = _CODE_WORDS | _STUDY_WORDS | set("of treating treatment clinical medical".split())
_SITE = re.compile(rf"(study)?{WORDS['centre'].pattern}(id|no|num|code)?")
_HOSPITAL = re.compile(rf"{WORDS['hospital'].pattern}(id|no|num|code)?")
_WAVE = re.compile(r"wave|welle|sddsrvyr")
_WAVE_OF_A_STUDY = re.compile(r"cycle|round|period")  # alone, they may be of chemotherapy or of menstruation
_BODY = re.compile(
    r"\b(tumou?r|cancer|lesion|primary|anatom|infect|wound|biops|fractur|left|right|upper|lower|proximal|distal|anterior"
    r"|posterior|head|neck|face|scalp|trunk|back|limb|extremit|arm|leg|hand|foot|hip|knee|spine|axial|acral|skin|bone"
    r"|brain|lung|pulmon|resp|chest|thora|breast|liver|hepat|kidney|renal|urin|bladder|prostat|colon|rect|sigmoid|ile"
    r"|c[ae]+cum|stomach|gastr|o?esophag|pancrea|abdom|pelvi|ovar|cervi|uter|oral|tongue|laryn|\w*pharyn|femor|femur"
    r"|radial|jugular|subclavian|blood|nodal|lymph|c\d\d\.\d)"
)
_KIND_OF_CARE = re.compile(
    r"\b(yes|no|true|false|teaching|academic|public|private|urban|rural|inpatient|outpatient|home|tertiary)$"
)
_YEAR = re.compile(r"\b(year|yr|jahr|ann[eé]e|a[nñ]o|anno|jaar|yo[dt])\b|(year|yr|jahr)$")
_YEAR_OF_ENTRY = re.compile(r"calendar|dx|diag|surg|operat|entry|enrol|admi|transplant")
_PERIOD = re.compile(r"(19|20)\d\d ?([-–/_]|to) ?(19|20)?\d\d|(19|20)\d\d[ -]?[qh][1-4]|[qh][1-4][ -]?(19|20)\d\d")
_HISTORY = re.compile(r"onset|quit|start|stop|began|menopaus|menarch|first|last|immigr|retire|marri")


def site_or_period(audited: AuditedColumn) -> str | None:
    """'a site', 'a survey wave', 'a calendar period' or 'a calendar year', if the column is one."""
    if audited.distinct < 2 or audited.input.analyte or audited.column.kind == "date" or _is_of_own_life(audited):
        return None
    words = {unaccented(word) for word in audited.column.words if not word.isdigit()}
    if _is_wave(audited, words):
        return "a survey wave"
    if _holds_years(audited):
        return "a calendar year"
    if _holds_periods(audited):
        return "a calendar period"
    return "a site" if _is_site(audited, words) else None


def with_site(table: Table, roles: Roles) -> Roles:
    """The roles with the column of sites named; of several, the finest. One that the user keeps as an input does not
    count, since new patients will come from the same sites."""
    if roles.site is not None:
        return roles
    taken = {roles.outcome, roles.id, *roles.keep, *roles.compare, *roles.design_columns}
    sites = [column for column in table if column.name not in taken and _holds_sites(column)]
    return replace(roles, site=max(sites, key=lambda column: column.levels.max()).name) if sites else roles


def site_questions(table: Table, roles: Roles) -> list[Clarification]:
    """For a file on which a model is only tested. ``roles.keep`` has the model's inputs."""
    free = [] if roles.site is not None else [each for each in table if each.name not in roles.columns]
    return [
        Clarification(
            "site-or-score",
            (each.name,),
            f"Does '{each.name}' say which hospital or practice each patient came from?",
            (Answer.of("Yes", site=each.name), Answer.of("No", site="")),
        )
        for each in free
        if WORDS["hospital_or_score"].in_header(each.words) and is_site_or_score(_as_labels(each))
    ]


def _as_labels(column: Column) -> AuditedColumn:
    return AuditedColumn(column, Input(column.name), column.labels, None)


def _holds_sites(column: Column) -> bool:
    words = {unaccented(word) for word in column.words if not word.isdigit()}
    if not (_names(_HOSPITAL, words) or _names(_SITE, words)):
        return False
    return site_or_period(_as_labels(column)) == "a site"


def may_hold_sites(audited: AuditedColumn) -> bool:
    """Whether it is a category with several large groups, whatever its header."""
    is_category = bool(audited.input.categories) and not audited.is_recognised
    return is_category and _has_large_groups(audited.values.value_counts())


def _has_large_groups(sizes: pd.Series) -> bool:
    return bool((sizes >= _LARGE_SITE).sum() >= 3)


def can_split(audited: AuditedColumn) -> bool:
    return audited.column.levels.max() < MOST_SUBGROUPS or _holds_years(audited)


def in_periods(years: pd.Series) -> pd.Series:
    """For years that are too many to hold out one by one: '1990-1994'. A number that is no year is in no period."""
    years = pd.to_numeric(years, errors="coerce")
    first = _FIRST_YEAR if years.median() > _FIRST_YEAR else _FIRST_SHORT_YEAR
    starts = years.where(_is_year(years, first)) // YEARS_IN_A_PERIOD * YEARS_IN_A_PERIOD
    labels = {start: f"{start:.0f}-{start + YEARS_IN_A_PERIOD - 1:.0f}" for start in starts.dropna().unique()}
    return starts.map(labels).astype("str")


def _is_of_own_life(audited: AuditedColumn) -> bool:
    """A year of birth stands for age, and that of an earlier event for history. A new patient may have the same."""
    texts = [Header(text) for text in (audited.name, audited.column.label) if text]
    return any(each.says_before or each.says_birth or _HISTORY.search(each.squashed) for each in texts)


def _names(pattern: re.Pattern[str], words: set[str]) -> bool:
    """A header with any other word, such as 'tumour site' or 'T wave', means something else."""
    telling = words - _FILLERS
    return bool(telling) and all(map(pattern.fullmatch, telling))


def _is_wave(audited: AuditedColumn, words: set[str]) -> bool:
    if audited.distinct > MOST_SUBGROUPS:
        return False
    if _names(_WAVE_OF_A_STUDY, words):
        return bool(words & _STUDY_WORDS) or _holds_periods(audited)
    return _names(_WAVE, words)


def _is_year(values: pd.Series, first: int) -> pd.Series:
    return values.between(first, date.today().year + 1) & (values % 1 == 0)


def _holds_years(audited: AuditedColumn) -> bool:
    if audited.column.kind != "numeric":
        return False
    header = " ".join(audited.column.words)
    if not _YEAR.search(header):
        if audited.is_recognised or not (audited.column.cell_numbers >= _FIRST_UNNAMED_YEAR).any():
            return False
        distinct = pd.Series(pd.to_numeric(audited.values.unique(), errors="coerce")).dropna()
        return bool(distinct.min() >= _FIRST_UNNAMED_YEAR and _is_year(distinct, _FIRST_UNNAMED_YEAR).all())
    values = pd.to_numeric(audited.values, errors="coerce").dropna()
    is_short = values.between(_FIRST_SHORT_YEAR, 99).all() and (values % 1 == 0).all()
    if is_short and _YEAR_OF_ENTRY.search(header) and not Header(audited.name).says_age:
        return True
    return bool(_is_year(values, _FIRST_YEAR).mean() >= _NEARLY_ALL)


def _holds_periods(audited: AuditedColumn) -> bool:
    if audited.column.kind == "numeric" or audited.distinct > MOST_SUBGROUPS:
        return False
    labels = audited.column.labels.dropna().value_counts(normalize=True)
    return sum(share for label, share in labels.items() if _PERIOD.fullmatch(str(label).casefold())) >= _NEARLY_ALL


def _has_groups(audited: AuditedColumn) -> bool:
    sizes = audited.values.value_counts()[: audited.distinct]
    return sizes.mean() >= _FEWEST_ROWS_A_SITE or _has_large_groups(sizes)


def is_site_or_score(audited: AuditedColumn) -> bool:
    """Under a header such as 'trust', numbers and grades may be either, and only the user can say which."""
    column = audited.column
    if not all(word in WORDS["hospital_or_score"] for word in column.words if not word.isdigit()):
        return False
    is_graded = column.kind == "numeric" or bool(in_order(column.labels.dropna().unique().tolist()))
    return WORDS["hospital_or_score"].in_header(column.words) and is_graded and _has_groups(audited)


def _is_site(audited: AuditedColumn, words: set[str]) -> bool:
    is_hospital = _names(_HOSPITAL, words)
    if not (is_hospital or _names(_SITE, words)) or not _has_groups(audited) or is_site_or_score(audited):
        return False
    labels = [str(label).casefold() for label in audited.column.labels.dropna().unique()]
    if _share(_KIND_OF_CARE, labels) >= 0.5:
        return False
    if words & (_CODE_WORDS | _STUDY_WORDS):
        return True
    if is_hospital:  # from 0, it says whether or how often the patient was in one
        return "0" not in labels or squash(audited.name).endswith("id")
    if "site" not in words:
        return True
    return _share(_BODY, labels) < 0.5 and not _BODY.search(" ".join(header_words(audited.column.label or "")))


def _share(pattern: re.Pattern[str], labels: list[str]) -> float:
    return sum(bool(pattern.search(label)) for label in labels) / len(labels)
