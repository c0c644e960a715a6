"""Units as people spell them."""

import re
import unicodedata

_SPELLINGS = {
    "years": "year yr yrs y yo jahre jahren ans annees anos anni jaar jaren ar",
    "months": "month mo mos monate mois meses mesi maanden",
    "weeks": "week wk wks wochen semaines semanas settimane weken",
    "days": "day tage jours dias giorni dagen",
    "s": "sec secs second seconds sek sekunden secondes segundos secondi",
    "points": "point pts punkte puntos pontos punti punten",
    "min": "bpm beatsmin breathsmin 1min permin lpm",
    "c": "degc celsius",
    "f": "degf fahrenheit",
    "iul": "uil iel",
    "miul": "muil",
    "uiuml": "uuiml",
    "mmh": "mmhr mm1h",
    "mlmin173m2": "mlmin173 mlmin173m",
    "109l": "gptl 109cellsl",
    "1012l": "tptl",
    "106ul": "106mm3 millionul millioncellsul mioul millul",
    "lb": "lbs pound pounds",
    "kg": "kgs kilogram kilograms",
    "in": "inch inches",
    "m": "metre metres meter meters",
    "%": "pct percent percentage perc",
    "umoll": "mcmoll micromoll umol",
    "mmoll": "mmol",
    "mgdl": "mg% mg100ml",
    "gdl": "g% gmdl",
    "ul": "cellsul perul mcl cellsmcl",
    "mm3": "cellsmm3 cumm cellscumm cmm",
    "103ul": "1000ul 1000cellsul 1000 103mm3 103mcl thousul thouul milmm3 tsdul",
}
_SYNONYMS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_SIMPLE = "years months weeks days hours h min sec s ms kg g mg ug lb stone cm mm m in ft % mmhg cmhg kpa bpm fl pg ml"
_KNOWN = {*_SIMPLE.split(), "fraction", "ratio", "points", "fmol"}
_CHINESE = {
    "岁": "years",
    "歲": "years",
    "公斤": "kg",
    "千克": "kg",
    "厘米": "cm",
    "次/分": "/min",
    "秒": "s",
    "年": "years",
}
_PART = r"(?:[munpfkdc]|mc|micro)?(?:g|gm|mol|eq|l|iu|u|m[23]?|osm|kat)|cells|lakh|thous?|beats|min|hr?|s|day|cumm"
_PART += r"|[gt]pt|t|[mu]?ui|ie|mio|mil|million|tsd|breaths"
_PER = re.compile(rf"(?:x?(?:10[\^*e]?\d+|million)?(?:{_PART})?)(?:/(?:[\d.,]*)(?:{_PART}))+|°[cf]|[mg]{{1,2}}%")


def _folded(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u").replace("×", "x")
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", _CHINESE.get(text.strip(), text)))
    return re.sub(r"\s|\^(?=[23]\b)", "", text)


def unit_key(text: str) -> str:
    """The same key for all spellings of a unit: 'x10^9/L', '10*9/l' and '10E9/L' all give '109l'."""
    key = re.sub(r"[^a-z0-9%]", "", re.sub(r"^x?10e|^x10", "10", _folded(text))).replace("mcg", "ug")
    return _SYNONYMS.get(key, key)


def is_unit(text: str) -> bool:
    """Whether text reads as a unit of any measurement."""
    folded = _folded(text).strip("()[].")
    return bool(_PER.fullmatch(folded)) or (bool(re.fullmatch(r"[a-z%]+", folded)) and unit_key(folded) in _KNOWN)


def split_header(header: str) -> tuple[str, str | None]:
    """Part a header such as 'Creatinine (µmol/L)' or 'Urea, mmol/L' into its name and its unit."""
    header = unicodedata.normalize("NFKC", header).strip()
    for pattern in (r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]", r"(.+?)[\s,_]+(?:in )?(\S*/\S+)", r"(.+?)\s*(%)"):
        match = re.fullmatch(pattern, header)
        if match and is_unit(match[2]):
            return match[1], match[2].strip()
    return header, None


def with_unit(label: str, unit: str | None) -> str:
    """A label for an axis or a row, such as 'Creatinine, µmol/L'."""
    return label if not unit or label.endswith(unit) else f"{label}, {pretty(unit)}"


def pretty(unit: str | None) -> str:
    """A unit as it is printed on a lab slip."""
    text = re.sub(r"\bu(?=mol|L|g|IU|U)", "µ", unit or "")
    return text.replace("^9", "⁹").replace("^3", "³").replace("^4", "⁴").replace("^6", "⁶").replace("^12", "¹²")
