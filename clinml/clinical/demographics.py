"""Headers that say who a patient is, or where they were seen."""

from clinml.clinical.recognition import header_words

SITE = "site"
_KINDS = {
    "race or ethnicity": "race racial ethnicity ethnic ethnicgroup raceethnicity raceeth hispanic latino ridreth",
    "education": "education educational educ edu schooling dmdeduc",
    "language": "language lang",
    SITE: "site centre center hospital clinic institution",
}
# A header with any other word, such as 'language score' or 'tumour site', means something else.
_NEUTRAL = set(
    "and at attainment cat category code first group highest home id in level main name no number of or origin patient "
    "preferred primary recruiting reported self spoken study years yrs".split()
)


def demographic(header: str) -> str | None:
    """What a column is, beside age and sex, which are recognised as measurements are."""
    words = {word.rstrip("0123456789") for word in header_words(header)} - _NEUTRAL - {""}
    return next((kind for kind, known in _KINDS.items() if words and words <= set(known.split())), None)
