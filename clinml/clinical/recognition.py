"""Which measurement a column header names. The values have the last word: see clinml.data.labs."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from clinml.clinical.analytes import ANALYTES, Analyte
from clinml.clinical.units import split_header

# Words that say when or how a test was taken, but not which test it is.
_QUALIFIERS = (
    "atbaseline baseline serum plasma blood fasting admission initial patient levels level value result lab "
    "concentration absolute abs count total mean average avg bl"
).split()
_SEX_HEADERS = {"sex", "gender", "mf", "fm", "riagendr", "sexo", "sexe", "geschlecht", "sexatbirth", "biologicalsex"}
_SEX_LOINC = ("46098-0", "76689-9")
# Routine tests and scales that have no entry in analytes.toml. They are known to be measurements, and nothing more.
_OTHER_MEASUREMENTS = set(
    "alt sgpt alanineaminotransferase ast sgot aspartateaminotransferase alp alkalinephosphatase ggt bil bili "
    "bilirubin alb albumin ldh lactatedehydrogenase troponin troponini troponint bnp ntprobnp ddimer ferritin "
    "procalcitonin lactate inr prothrombintime fibrinogen calcium chloride esr egfr haematocrit hematocrit "
    "bmi bodymassindex waist pulse heartrate respiratoryrate temperature spo2 mmse mmsescore moca mocascore adascog "
    "faq gds trailsa trailsb dsst education educ educationyears yearsofeducation gcs nihss ejectionfraction lvef psa "
    "directbilirubin totalbilirubin aptt cd4".split()
)
_COUNT = re.compile(r"#|count|abs", re.IGNORECASE)
_PERCENT = re.compile(r"%|pct|percent", re.IGNORECASE)
_SHORTEST_MISSPELT = 8  # letters; in a shorter name, one changed letter may be another test
_LEAST_SIMILARITY = 0.92  # allows about one dropped letter


@dataclass(frozen=True)
class Match:
    """A measurement that a header may name, with the unit that the header gives, as it is spelled there."""

    analyte: Analyte
    unit: str | None


def squash(text: str) -> str:
    """Letters and digits only, in one case: the form in which headers are compared."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def header_words(header: str) -> list[str]:
    """'TimeToEvent_2' has time, to, event and 2."""
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())


def _stems(name: str) -> Iterator[str]:
    """The name, then each form of it with qualifiers taken off either end."""
    forms = [name]
    for form in forms:
        yield form
        for word in _QUALIFIERS:
            forms += [s for s in {form.removeprefix(word), form.removesuffix(word)} if s and s not in forms]


def _named(name: str) -> list[Analyte]:
    for stem in _stems(squash(name)):
        if found := [analyte for analyte in ANALYTES.values() if stem in analyte.aliases]:
            return found
    for stem in _stems(squash(name)):  # a slip of the pen, such as 'creatnine'
        for analyte in ANALYTES.values():
            alike = [alias for alias in analyte.aliases if alias[:3] == stem[:3] and alias[-1] == stem[-1:]]
            if (
                len(stem) >= _SHORTEST_MISSPELT
                and stem.isalpha()
                and get_close_matches(stem, alike, cutoff=_LEAST_SIMILARITY)
            ):
                return [analyte]
    return []


@lru_cache(maxsize=4096)
def recognise(header: str) -> tuple[Match, ...]:
    """The measurements that a header may name. A bare 'neutrophils' may be a share or a count, so gives two."""
    name, unit = split_header(header)
    codes = re.findall(r"(?<![\d-])\d{3,5}-\d(?![\d-])", name)
    found = [analyte for analyte in ANALYTES.values() if set(codes) & set(analyte.loinc)]
    if not found and "/" not in name:  # 'cholesterol/HDL' is neither of them
        found = _named(name)
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name))
        for cut in range(1, len(words)):  # a unit without brackets, as in 'creatinine_umol_l'
            tail = " ".join(words[cut:])
            if unit is None and (fits := [a for a in _named(" ".join(words[:cut])) if a.find_unit(tail)]):
                found = fits
                unit = tail
    if len(found) > 1 and (_COUNT.search(header) or _PERCENT.search(header)):
        share = bool(_PERCENT.search(header))
        found = [analyte for analyte in found if (analyte.unit == "%") == share]
        unit = unit or ("%" if share else None)
    if len(found) > 1 and unit:
        found = [analyte for analyte in found if analyte.find_unit(unit)] or found
    return tuple(Match(analyte, unit) for analyte in found)


def names_other_measurement(header: str) -> bool:
    return bool(_OTHER_MEASUREMENTS & set(_stems(squash(split_header(header)[0]))))


def names_sex(header: str) -> bool:
    name = re.sub(r"[(\[].*", "", header)
    return bool(set(_stems(squash(name))) & _SEX_HEADERS or sex_codes(header)) or name.strip() in _SEX_LOINC


def sex_codes(header: str) -> dict[str, str]:
    """The number that stands for each sex, where the header says so: 'male', or 'Sex (1=M, 2=F)'."""
    name = squash(re.sub(r"[(\[].*", "", header))
    if name not in _SEX_HEADERS:
        flags = {"male": {"Male": "1", "Female": "0"}, "female": {"Male": "0", "Female": "1"}}
        return flags.get(re.sub(r"^(is|sex|gender)", "", name), {})
    words = {"Female": "f|female|woman|women", "Male": "m|male|man|men"}
    found = {
        sex: re.search(rf"(\d)\s*[=:]\s*(?:{w})\b|\b(?:{w})\s*[=:]\s*(\d)", header.casefold())
        for sex, w in words.items()
    }
    return {sex: match[1] or match[2] for sex, match in found.items() if match}
