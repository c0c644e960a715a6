"""Labels which say that a value or an outcome is not known. The phrases are model-labelled."""

import re

import numpy as np

from clinml.base import Bools, Floats
from clinml.clinical import WORDS, squash, unaccented
from clinml.data.values.numbers import read_number

MISSING = re.compile(
    r"|n/?a|n\.a\.?|nan|<na>|nat|null|\\n|\?+|\.+|[-–—]+|#n/a|#nv|#[^ #]+[!?]|err:\d+|#{3,}", re.IGNORECASE
)

_ESTABLISHED = (
    "known|recorded|reported|documented|stated|specified|given|provided|entered|collected|obtained|available|"
    "applicable|assessed|assessable|evaluated|evaluable|examined|tested|measured|screened|done|performed|asked|"
    "answered|determined|determinable|ascertained|established|adjudicated|coded|sure|followed|followedup|contacted"
)
_FOLLOW_UP = "(?:followup|fup?)"
_FORMS = (
    rf"(?:not|non|never|cannotbe|couldnotbe|tobe)(?:yet)?(?:{_ESTABLISHED})(?:yet)?",
    r"(?:unableto|cannot|couldnot)(?:assess|determine|evaluate|contact|reach|tell|say)",
    rf"(?:no|insufficient)(?:data|info|information|records?|results?|answer|entry|assessment|{_FOLLOW_UP})"
    r"(?:available|recorded|given)?",
    rf"(?:lost|loss)(?:to|in|at|of|during)?{_FOLLOW_UP}",
    r"(?:refused|declined)to(?:answer|say|participate)",
    r"(?:withdrawn|withdrew|withdrawal)(?:of|from)?(?:the)?(?:consent|study|trial)",
    r"(?:pending|awaiting)(?:review|adjudication|assessment|confirmation)",
    r"nicht(?:bekannt|erhoben|erfasst|dokumentiert|angegeben|untersucht|beurteilbar|beurteilt|durchgefuhrt|verfugbar)",
    r"non(?:renseigne|connu|evalue|determine|precise|documente|realise|fait|disponible|noto|valutato)e?",
    r"no(?:registrad|evaluad|determinad|especificad|realizad|informad|valorad)[oa]|nodisponible",
    r"perdid[oa](?:de|en|al|durante)(?:el)?seguimiento",
)
_SUBJECT = "(?:outcome|status|results?|data|value|diagnosis|information|consent|patient|subject|participant)"
# A whole label, without its case, accents, spaces and punctuation: 'Status unknown', 'Missing data'.
UNKNOWN = re.compile(rf"{_SUBJECT}*(?:{WORDS['unknown'].pattern}|{'|'.join(_FORMS)}){_SUBJECT}?")
_CODE = re.compile(r"^\W*\d+(?:\.\d+)?\W+|\W+\d+\W*$")  # '9=Unknown', 'Unknown (9)'
REASON = re.compile(r"\s*[(\[:].*|\s+[-–—]\s.*")  # 'Not assessed (too ill)'
ALTERNATIVES = re.compile(r"[/,;|]|\s(?:or|oder|ou|o)\s")  # 'Refused / Don't know'

_LEFT = re.compile(
    r"los[st]|ltf|lfu|withdr|moved|emigr|transfer|drop|untrace|unreach|uncontact|perd|pdv|perso|ausgesch|abbruch|"
    r"retirad|abandon"
)


def _usual_codes() -> list[str]:
    sevens, eights, nines = ([digit * length for length in range(1, 10)] for digit in "789")
    wholes = [*sevens, *eights, *nines]
    wholes += [start + last for start in eights[1:-1] for last in "79"]
    wholes += [start + last for start in nines[:-1] for last in "5678"]
    decimals = [f"{whole}.{part}" for whole in eights[1:5] for part in eights[:4]]
    decimals += [f"{whole}.{part}" for whole in nines[:5] for part in nines[:4]]
    decimals += [f"{whole}.{first}{last}" for whole in nines[1:5] for first in ("", "9") for last in "5678"]
    negatives = [*"123456", *sevens, *eights, *nines, *(start + last for start in nines[:3] for last in "012345678")]
    negatives += [*(f"4.{'4' * length}" for length in range(1, 5)), *(code for code in decimals if "8" not in code)]
    return [*wholes, *decimals, *(f"-{code}" for code in negatives)]


# What registries and surveys write for 'refused', 'not done' and 'unknown': -4, 88, 995, 999.9 and the like.
USUAL_CODES = np.unique([float(text) for text in _usual_codes()])


def looks_like_code(values: Floats) -> Bools:
    """The shape alone proves nothing, unless the value is impossible."""
    nearest = USUAL_CODES.take(USUAL_CODES.searchsorted(values), mode="clip")  # np.isin would sort them each time
    return (nearest == values) | (values == 0)


def _is_phrase(text: str) -> bool:
    return bool(UNKNOWN.fullmatch(squash(text)))


def is_unknown(label: str) -> bool:
    """Whether the whole label says that nobody knows. 'Cancer of unknown primary' is a diagnosis."""
    text = _CODE.sub("", unaccented(label).strip())
    if _is_phrase(text):
        return True
    return all(_is_phrase(part) for part in ALTERNATIVES.split(REASON.sub("", text)))


def says_no_number(cell: str) -> bool:
    """Whether a cell among numbers says that there is none. With a digit, as in '9.1 pending', it may hold a result."""
    if MISSING.fullmatch(cell):
        return True
    return not re.search(r"\d", cell) and (cell in WORDS["missing_data_code"] or is_unknown(cell))


def says_left_follow_up(label: str) -> bool:
    """Whether the outcome is unknown because the patient was lost, moved or withdrew."""
    return (is_unknown(label) or has_two_meanings(label)) and bool(_LEFT.search(unaccented(label).strip()))


def has_two_meanings(label: str) -> bool:
    """Whether the label is a word that mostly explains a missing outcome, but is sometimes the outcome."""
    return (
        re.sub(r"[\W_]", "", _CODE.sub("", unaccented(label).strip()))
        in WORDS["unknown_or_event"] | WORDS["missing_data_code"]
    )


def may_be_unknown(label: str) -> bool:
    """Whether the label is an abbreviation or a code that some files use for 'unknown', and others for an answer."""
    return re.sub(r"[./]", "", label.strip()) in WORDS["unknown_or_answer"] or read_number(label).point in USUAL_CODES
