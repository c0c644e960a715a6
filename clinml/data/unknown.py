"""Labels and codes which say that an outcome is not known. The word lists are model-labelled."""

import re
import unicodedata
from collections.abc import Iterable

# Each phrase is matched against a whole label, without its case, accents, spaces and punctuation.
_PHRASES = """
    unknown, unk, unkn, unkown, ukn, nk, dk, dont know, do not know, doesnt know, does not know, unsure, uncertain,
    unclear, undetermined, indeterminate, indeterminable, inconclusive, equivocal, undefined, unspecified, unrecorded,
    unreported, undocumented, unassessed, untested, unavailable, unevaluable, unassessable, unascertained, unanswered,
    unverified, missing, blank, empty, invalid, na, pending, awaited, awaiting, tbd, tbc, deferred, skipped,
    lost, ltfu, ltf, lfu, ltfup, untraceable, unreachable, uncontactable, moved, moved away, emigrated,
    transferred out, dropped out, withdrawn, withdrew, refused, refusal,
    did not answer, prefer not to say, prefer not to answer, asked but unknown,
    unbekannt, unklar, unbestimmt, ungewiss, fehlt, fehlend, ausstehend, verweigert, abgelehnt, ausgeschieden, ka,
    keine angabe, keine angaben, ohne angabe, keine daten, weiss nicht, studienabbruch,
    inconnu, inconnue, indetermine, indeterminee, manquant, manquante, donnee manquante, donnees manquantes, nsp,
    ne sait pas, en attente, refus, perdu de vue, perdue de vue, perdus de vue, pdv, sans reponse,
    desconocido, desconocida, se desconoce, indeterminado, indeterminada, pendiente, perdido, perdida, no sabe,
    no contesta, no consta, ns nc, sin dato, sin datos, sin informacion, rechazo, retirado, retirada, abandono,
    sconosciuto, sconosciuta, ignoto, mancante, perso al follow up, desconhecido, desconhecida, ignorado,
    sem informacao, nao informado, onbekend, okand, ukjent, ukendt, nieznany, brak danych
"""
_KEYS = frozenset(re.sub(r"\s", "", _PHRASES).split(","))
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
_FORM = re.compile("|".join(_FORMS))
_SUBJECT = "(?:outcome|status|results?|data|value|diagnosis|information|consent|patient|subject|participant)"
_ABOUT = re.compile(rf"^{_SUBJECT}+|{_SUBJECT}$")  # 'Status unknown', 'Missing data'
_CODE = re.compile(r"^\W*\d+(?:\.\d+)?\W+|\W+\d+\W*$")  # '9=Unknown', 'Unknown (9)'
_REASON = re.compile(r"\s*[(\[:].*|\s+[-–—]\s.*")  # 'Not assessed (too ill)'
_ALTERNATIVES = re.compile(r"[/,;|]|\s(?:or|oder|ou|o)\s")  # 'Refused / Don't know'

_LEFT = re.compile(
    r"los[st]|ltf|lfu|withdr|moved|emigr|transfer|drop|untrace|unreach|uncontact|perd|pdv|perso|ausgesch|abbruch|"
    r"retirad|abandon"
)

# Each of these is the very event in some studies: cognition declined, alcohol withdrawal, a missed appointment.
_TWO_MEANINGS = frozenset({"declined", "withdrawal", "dropout", "noshow", "didnotattend", "nooutcome"})
# ND and NR are also 'not demented' and 'non-responder', so these prove nothing by themselves.
_ABBREVIATIONS = frozenset({"u", "x", "nd", "nr", "ne", "ns", "nt"})
# What registries and surveys write for 'refused', 'not done' and 'unknown'.
_MISSING_CODE = re.compile(r"-[1-9]|-?(?:7+|8+|9+|9+[5-8])")
_LONGEST_SCALE_BEFORE_9 = 6  # the modified Rankin scale runs from 0 to 6, with 9 for unknown


def _plain(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character)).strip()


def _is_phrase(text: str) -> bool:
    key = re.sub(r"[\W_]", "", text)
    return any(form in _KEYS or _FORM.fullmatch(form) for form in (key, _ABOUT.sub("", key)))


def is_unknown(label: str) -> bool:
    """Whether the whole label says that nobody knows. 'Cancer of unknown primary' is a diagnosis."""
    text = _CODE.sub("", _plain(label))
    if _is_phrase(text):
        return True
    return all(_is_phrase(part) for part in _ALTERNATIVES.split(_REASON.sub("", text)))


def says_left_follow_up(label: str) -> bool:
    """Whether the outcome is unknown because the patient was lost, moved or withdrew."""
    return (is_unknown(label) or has_two_meanings(label)) and bool(_LEFT.search(_plain(label)))


def has_two_meanings(label: str) -> bool:
    """Whether the label is a word that mostly explains a missing outcome, but is sometimes the outcome."""
    return re.sub(r"[\W_]", "", _CODE.sub("", _plain(label))) in _TWO_MEANINGS


def may_be_unknown(label: str) -> bool:
    """Whether the label is an abbreviation or a code that some files use for 'unknown', and others for an answer."""
    return re.sub(r"[./]", "", _plain(label)) in _ABBREVIATIONS or bool(_MISSING_CODE.fullmatch(label))


def _is_code(value: float) -> bool:
    return value.is_integer() and bool(_MISSING_CODE.fullmatch(str(int(value))))


def codes_apart(values: Iterable[float]) -> list[float]:
    """The usual codes for a missing value that lie well outside the other values, such as 9 and -4 beside 0 and 1."""
    distinct = sorted({float(value) for value in values})
    negative = [value for value in distinct if value < 0]
    low = negative if all(map(_is_code, negative)) and not _runs_through_zero(negative, distinct) else []
    scale = distinct[len(low) :]
    high: list[float] = []
    for at in range(len(scale) - 1, 1, -1):  # an outcome keeps at least two values
        value = scale[at]
        before = scale[at - 1]
        if value < 0 or not _is_code(value):
            break
        if value > 2 * before or (value == 9 and before <= _LONGEST_SCALE_BEFORE_9):
            high = scale[at:]
    return [*low, *high] if len(scale) >= 2 else []


def _runs_through_zero(negative: list[float], distinct: list[float]) -> bool:
    """A change score has -2, -1 and 0 in a row."""
    return {-2.0, -1.0} <= set(negative) and 0 in distinct
