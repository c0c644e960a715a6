"""Which measurement a column header names. The values have the last word: see clinml.data.labs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache

from clinml.clinical.analytes import ANALYTES, Analyte
from clinml.clinical.units import split_header
from clinml.clinical.vocabulary import WORDS, header_words, squash, unaccented

# Words that say when or how a test was taken, but not which test it is. All word lists here are model-labelled.
_QUALIFIERS = (
    "atbaseline baseline serum plasma blood fasting admission initial patient levels level value result lab "
    "concentration absolute abs count total mean average avg bl score percentage percent pct "
    "gesamt nuchtern nuechtern imserum absolut anzahl wert totale totaal totales totaux serique ajeun sanguine "
    "serica serico sierica enayunas emjejum dejejum adigiuno nuchter absolutos recuentode contagemde "
    "血清 血浆 空腹 血 计数 計數 总数 数 绝对值 百分比 百分数 比率 比例 浓度 测定 评分 总分 量表"
).split()
_NOT_QUALIFIED = {"blast"}  # which is not AST at baseline
_ALSO_IDENTIFIERS = {"pt", "cl"}  # patient and cluster
_SEX_LOINC = ("46098-0", "76689-9")
_OTHER_MEASUREMENTS = {"troponin"}  # names too vague for an entry in analytes.toml: this one may be I or T
_PANELS_WITHOUT_SPECIMEN = ("Patient", "Blood pressure", "Vital signs", "Cognition and function")
_SPECIMEN = re.compile(r"(?:f?[spb]|se|[vae]b|[sp]/[sp])\s*[-–—_.]+\s*(.+)|[sp] (.+)", re.IGNORECASE)
_BRACKETS = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]\s*(.*)")
_SCORE_RANGE = re.compile(r"(.+?)\s*[(\[]?\s*(?:0\s*[-–]|/|out of)\s*(\d+)[)\]]?")
_LOINC = re.compile(r"(?<![\d-])\d{3,5}-\d(?![\d-])")
_COUNT = re.compile(r"#|count|abs|anzahl|recuento|contagem|计数|計數|绝对|总数|细胞数", re.IGNORECASE)
_PERCENT = re.compile(r"%|pct|percent|百分|比率|比例", re.IGNORECASE)
_SHORTEST_MISSPELT = 8  # letters; in a shorter name, one changed letter may be another test
_LEAST_SIMILARITY = 0.92  # allows about one dropped letter
_SHORTEST_WORD = 4  # letters; a shorter ambiguous name tells nothing without its values
_MOST_UNIT_WORDS = 5  # as in 'ml_min_1_73_m2'
_LONGEST_HEADER = 200  # letters; a longer one is a sentence
_PLAIN_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe"})
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


@dataclass(frozen=True)
class Match:
    """A measurement that a header may name, with the unit that the header gives, as it is spelled there.
    It ``is_ambiguous`` where the name also means other things."""

    analyte: Analyte
    unit: str | None
    is_ambiguous: bool = False


def _plain(text: str) -> str:
    """As ``squash``, and without accents."""
    return squash(unaccented(text)).translate(_PLAIN_LETTERS)


def _index() -> dict[str, list[Match]]:
    index: dict[str, dict[str, Match]] = {}
    for analyte in ANALYTES.values():
        translated = [name for names in analyte.names.values() for name in names]
        for name in (*analyte.aliases, *translated, *analyte.ambiguous):
            for spelling in (_plain(name), _plain(name.casefold().translate(_SPELT_OUT))):
                index.setdefault(spelling, {})[analyte.key] = Match(analyte, None, name in analyte.ambiguous)
    return {name: list(matches.values()) for name, matches in index.items()}


_BY_NAME = _index()
_BY_LOINC = {code: analyte for analyte in ANALYTES.values() for code in analyte.loinc}
_BY_START: dict[str, list[str]] = {}
for _name in _BY_NAME:
    _BY_START.setdefault(_name[:3], []).append(_name)


def _stems(name: str) -> Iterator[str]:
    """The name, then each form of it with qualifiers taken off either end."""
    forms = [name]
    for form in forms:
        yield form
        if form in _NOT_QUALIFIED:
            continue
        for word in _QUALIFIERS:
            if word in form:
                forms += [s for s in (form.removeprefix(word), form.removesuffix(word)) if s and s not in forms]


def _misspelt(stem: str) -> list[Match]:
    """A slip of the pen, such as 'creatnine'. Among HDL, LDL, IDL and VLDL, one letter is another test."""
    if len(stem) < _SHORTEST_MISSPELT or not (stem.isalpha() and stem.isascii()) or "dl" in stem:
        return []
    alike = [name for name in _BY_START.get(stem[:3], []) if name[-1] == stem[-1] and abs(len(name) - len(stem)) <= 2]
    closest = get_close_matches(stem, alike, n=1, cutoff=_LEAST_SIMILARITY)
    return _BY_NAME[closest[0]] if closest else []


def _spelt(name: str) -> list[Match]:
    stems = list(_stems(_plain(name)))
    exact = next((_BY_NAME[stem] for stem in stems if stem in _BY_NAME), [])
    return exact or next(filter(None, map(_misspelt, stems)), [])


def _in_common(first: list[Match], second: list[Match]) -> list[Match]:
    """Two names for one measurement leave no doubt."""
    keys = {match.analyte.key for match in second}
    return [replace(match, is_ambiguous=False) for match in first if match.analyte.key in keys]


def _with_abbreviation(name: str, aside: str) -> list[Match]:
    """'Haemoglobin (HGB)'. Any other aside may change the meaning, as in 'Glucose (urine)'."""
    found = _named(name)
    initials = "".join(word[0] for word in header_words(name))
    if len(initials) > 1 and _plain(aside) == initials:
        return found
    return _in_common(found, _named(aside))


def _named(name: str) -> list[Match]:
    if (scored := _SCORE_RANGE.fullmatch(name)) and (scales := _spelt(scored[1] + scored[2]) or _spelt(scored[1])):
        return [match for match in scales if match.analyte.is_scale and match.analyte.possible[1] == int(scored[2])]
    if "/" not in name and (found := _spelt(name)):
        return found
    if specimen := _SPECIMEN.fullmatch(name):
        found = _named(specimen[1] or specimen[2])
        return [match for match in found if match.analyte.panel not in _PANELS_WITHOUT_SPECIMEN]
    if bracketed := _BRACKETS.fullmatch(name):
        return _with_abbreviation(f"{bracketed[1]} {bracketed[3]}".strip(), bracketed[2])
    first, slash, second = name.partition("/")
    if not slash:
        return []
    found = _in_common(_spelt(first), _spelt(second))  # 'AST/GOT' is one test, and 'cholesterol/HDL' is neither
    return found if len(found) == 1 and _plain(first) != _plain(second) else []


def _with_bare_unit(name: str) -> list[Match]:
    """A unit without brackets, as in 'creatinine_umol_l' or 'Weight in pounds'."""
    words = list(re.finditer(r"[^\W_]+", name := re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)))
    for cut in range(max(1, len(words) - _MOST_UNIT_WORDS), len(words)):
        tail = re.sub(r"^(?:in|en|em) ", "", " ".join(word[0] for word in words[cut:]))
        if tail.casefold() == "min":  # a minimum; a rate is 'per min'
            continue
        named = _named(name[: words[cut].start()].rstrip(" _-.,([/"))
        if fits := [replace(match, unit=tail) for match in named if match.analyte.find_unit(tail)]:
            return fits
    return []


def _count_or_share(found: list[Match], header: str, unit: str | None) -> list[Match]:
    """Of a white cell's count and its percentage, the one that the unit names; failing that, the header's words."""
    cell, _, form = found[0].analyte.key.rpartition("_")
    if form not in ("percent", "absolute"):
        return found
    both = [replace(found[0], analyte=ANALYTES[f"{cell}_{each}"]) for each in ("percent", "absolute")]
    if unit and (fits := [match for match in both if match.analyte.find_unit(unit)]):
        return fits
    if len(found) > 1 and _PERCENT.search(header):
        return [replace(both[0], unit=unit or "%")]
    return both[1:] if len(found) > 1 and _COUNT.search(header) else found


@lru_cache(maxsize=8192)
def candidates(header: str) -> tuple[Match, ...]:
    """Every measurement that a header could name, for a caller that goes on to look at the values."""
    if len(header) > _LONGEST_HEADER:
        return ()
    name, unit = split_header(header)
    found = [Match(_BY_LOINC[code], None) for code in dict.fromkeys(_LOINC.findall(name)) if code in _BY_LOINC]
    if not found and unit is None and "/" not in name and (found := _with_bare_unit(name)):
        unit = found[0].unit
    found = [replace(match, unit=unit) for match in found or _named(name)]
    if "count" in header_words(name):  # of anything but cells, it is the number of results
        found = [match for match in found if any("/uL" in each for each in match.analyte.all_units)]
    return tuple(_count_or_share(found, header, unit)) if found else ()


def recognise(header: str) -> tuple[Match, ...]:
    """The measurements that a header may name. A bare 'neutrophils' may be a share or a count, so gives two."""
    return () if squash(header) in _ALSO_IDENTIFIERS else candidates(header)


def names_other_measurement(header: str) -> bool:
    """Whether the header names a measurement even where its values are bands or levels, such as those of education."""
    if any(match.analyte.often_graded for match in candidates(header) if not _is_abbreviation(match, header)):
        return True
    return bool(_OTHER_MEASUREMENTS & set(_stems(_plain(split_header(header)[0]))))


def _is_abbreviation(match: Match, header: str) -> bool:
    return match.is_ambiguous and len(squash(header)) < _SHORTEST_WORD


def names_sex(header: str) -> bool:
    name = re.sub(r"[(\[].*", "", header)
    return bool(set(_stems(_plain(name))) & WORDS["sex"].words or sex_codes(header)) or name.strip() in _SEX_LOINC


def sex_codes(header: str) -> dict[str, str]:
    """The number that stands for each sex, where the header says so: 'male', or 'Sex (1=M, 2=F)'."""
    name = _plain(re.sub(r"[(\[].*", "", header))
    if name not in WORDS["sex"].words:
        word = re.sub(r"^(is|sex|gender)", "", name)
        flags = {"male": {"Male": "1", "Female": "0"}, "female": {"Male": "0", "Female": "1"}}
        return next((codes for sex, codes in flags.items() if len(word) > 1 and word in WORDS[sex].words), {})
    words = {"Female": WORDS["female"].pattern, "Male": WORDS["male"].pattern}
    found = {
        sex: re.search(rf"(\d)\s*[=:]\s*(?:{w})\b|\b(?:{w})\s*[=:]\s*(\d)", unaccented(header))
        for sex, w in words.items()
    }
    return {sex: match[1] or match[2] for sex, match in found.items() if match}
