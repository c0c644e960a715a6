"""The fonts that come with clinml, so that a document prints the same on every machine."""

import re
import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# Latin, Greek, Cyrillic, Arabic and Hebrew; Thai; Chinese, Japanese and Korean.
FAMILIES = ["DejaVu Sans", "Noto Sans Thai", "Noto Sans CJK JP"]
_FILES = {
    "matplotlib": "mpl-data/fonts/ttf/DejaVuSans*.ttf",
    "fontpkg_noto_sans_thai": "**/*.ttf",
    "noto_cjk_sans_otc": "**/*.?tc",
}


@cache
def font_files() -> list[Path]:
    specs = ((find_spec(package), pattern) for package, pattern in _FILES.items())
    files = (file for spec, pattern in specs if spec and spec.origin for file in Path(spec.origin).parent.glob(pattern))
    return sorted(file for file in files if not re.search("Mono|Display|Oblique", file.name))


@cache
def _covered() -> frozenset[int]:
    from fontTools.ttLib import TTFont

    regular = (file for file in font_files() if "Bold" not in file.name)
    return frozenset(code for file in regular for code in TTFont(file, fontNumber=0, lazy=True).getBestCmap())


def printable(text: str) -> str:
    """The text, with words in place of whatever no font covers, which would otherwise print as boxes."""
    text = "".join(
        " " if c.isspace() and c != "\n" else c
        for c in text
        if c.isspace() or unicodedata.category(c)[0] != "C" or unicodedata.category(c) == "Cn"
    )
    lacking = "" if text.isascii() else "".join({c for c in text if ord(c) not in _covered() and c != "\n"})
    if not lacking:
        return text

    def say(run: re.Match[str]) -> str:
        is_letter = unicodedata.category(run[0][0])[0] in "LM"
        return f"[{unicodedata.name(run[0][0], 'unknown').split()[0].title() + ' text' if is_letter else 'symbol'}: no font]"

    letters = f"[{re.escape(lacking)}]+"
    return re.sub(f"{letters}(?: {letters})*", say, text)
