"""The shape of ICD-9 and ICD-10 codes, and their chapters (WHO; the short titles are our own)."""

import re
from bisect import bisect_right

_CODE = re.compile(r"(?:(e\d{3})\.?(\d)?|([a-z]\d\d)\.?(\w{1,4})?|(\d{1,3})(?:\.(\d\d?))?|(\d{3})(\d\d?))\.?[-*†+]?")
# Each chapter by its first category.
_ICD_9 = {
    "001": "infections",
    "140": "neoplasms",
    "240": "endocrine",
    "280": "blood",
    "290": "mental",
    "320": "nervous system and senses",
    "390": "circulatory",
    "460": "respiratory",
    "520": "digestive",
    "580": "genitourinary",
    "630": "pregnancy",
    "680": "skin",
    "710": "musculoskeletal",
    "740": "congenital",
    "760": "perinatal",
    "780": "symptoms",
    "800": "injury",
}
_ICD_10 = {
    "A00": "infections",
    "C00": "neoplasms",
    "D50": "blood",
    "E00": "endocrine",
    "F00": "mental",
    "G00": "nervous system and senses",
    "I00": "circulatory",
    "J00": "respiratory",
    "K00": "digestive",
    "L00": "skin",
    "M00": "musculoskeletal",
    "N00": "genitourinary",
    "O00": "pregnancy",
    "P00": "perinatal",
    "Q00": "congenital",
    "R00": "symptoms",
    "S00": "injury",
    "U00": "special codes",
    "V00": "V codes",  # contact with health services in ICD-9, and transport accidents in ICD-10
    "W00": "external causes",
    "Z00": "contact with health services",
}


def is_code(text: str) -> bool:
    return bool(levels(text))


def levels(text: str) -> tuple[str, ...]:
    """The code, its three-character category and its chapter; nothing if it is no code.

    A spreadsheet drops the zeros at either end of 038.10, so they do not count.
    """
    found = _CODE.fullmatch(text.strip().casefold())
    if found is None:
        return ()
    category, *rest = [part.upper() for part in found.groups() if part]
    detail = "".join(rest)
    if category.isdigit():
        category = category.zfill(3)
        detail = detail.rstrip("0")
    chapters = _ICD_9 if category.isdigit() else _ICD_10
    starts = list(chapters)
    # Without its point, ICD-9's E888 cannot be told from ICD-10's E88.8. Only the former has categories from E800.
    is_external = len(category) == 4 and category >= "E800"
    if len(category) == 4 and not is_external:
        category, detail = category[:3], category[3] + detail
    chapter = "E codes" if is_external else chapters[starts[max(bisect_right(starts, category) - 1, 0)]]
    return (f"{category}.{detail}" if detail else category, category, f"Other: {chapter}")
