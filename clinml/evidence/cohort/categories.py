"""Categories in words, where the file has codes."""

from collections.abc import Iterable, Sequence

import pandas as pd

from clinml.data.columns import Input, display_names
from clinml.data.values import sex_label

_FLAG = {"0": "No", "1": "Yes"}


def category_text(each: Input, category: str) -> str:
    """A category as a patient's page shows it: a code for sex in words, where the model knows what it stands for."""
    is_code = each.female is not None and sex_label(category) is None
    if not is_code or (category != each.female and len(each.categories) > 2):
        return category
    word = "Female" if category == each.female else "Male"
    is_question = sex_label(each.name) is not None  # a column called 'male'
    if is_question:
        return "Yes" if sex_label(each.name) == word else "No"
    return word


def is_flag(each: Input) -> bool:
    """Coded 0 and 1. Sex is no flag: its codes say nothing until the user has said which is for women."""
    return each.is_nominal and set(each.categories) == _FLAG.keys() and not each.is_sex


def category_words(each: Input) -> tuple[str, ...]:
    """Each category as a document prints it."""
    return tuple(_FLAG[category] if is_flag(each) else category_text(each, category) for category in each.categories)


def feature_words(features: Iterable[str], inputs: Sequence[Input]) -> list[str]:
    """The names of features, with that of each category in words."""
    words = {
        f"{label}: {category}": f"{label}: {word}"
        for each, label in zip(inputs, display_names(inputs), strict=True)
        for category, word in zip(each.categories, category_words(each), strict=True)
    }
    return [words.get(feature, feature) for feature in features]


def columns_in_words(columns: pd.DataFrame, inputs: Sequence[Input]) -> pd.DataFrame:
    """The same columns, with the categories of those that are inputs in words. They keep the input's order, so
    that every table masks the same counts."""
    columns = columns.copy()
    for each in inputs:
        if each.name in columns and each.categories:
            codes = pd.Index(each.categories).get_indexer(columns[each.name].astype("str"))
            columns[each.name] = pd.Categorical.from_codes(codes, category_words(each))
    return columns
