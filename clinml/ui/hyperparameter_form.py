"""The Design page's fields for hyperparameters and their grids."""

import tomllib
from typing import Any

import streamlit as st

from clinml.base.errors import RecipeError
from clinml.methods import REGISTRIES
from clinml.study.recipe import Recipe
from clinml.ui.text import literal
from clinml.ui.workspace import Workspace

# A hyperparameter that is not listed is shown under its own name.
_LABELS = {
    "C": "Cost of errors (C)",
    "alpha": "Weight decay",
    "degree": "Degree",
    "gamma": "Kernel gamma",
    "k": "Features kept",
    "k_neighbors": "Neighbours",
    "learning_rate": "Learning rate",
    "length": "Length scale",
    "max_depth": "Greatest depth",
    "max_features": "Features tried at a split",
    "max_iter": "Rounds",
    "min_samples_leaf": "Fewest rows in a leaf",
    "n_clusters": "Clusters",
    "n_estimators": "Trees",
    "n_features": "Features to pair",
    "n_neighbors": "Neighbours",
    "over": "Class ratio after SMOTE",
    "shrinkage": "Shrinkage",
    "under": "Class ratio after undersampling",
    "units": "Hidden units",
    "var_smoothing": "Variance smoothing",
}


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()


def choose_hyperparameters(space: Workspace, recipe: Recipe) -> dict[str, Any]:
    """Only what departs from a method's defaults goes into the recipe."""
    tune = st.toggle(
        "Grid search", recipe.tune, key=space.key("design", "tune"), help="Try every combination on the inner folds."
    )
    if tune:
        st.caption("Separate the values to try with commas.")
    changed: dict[str, Any] = {"tune": tune, **recipe.model_dump(include={"parameters", "grids"})}
    for axis, name in recipe.methods():
        grid = recipe.grid_of(axis, name) if tune else {}
        before = {key: grid.get(key, [value]) for key, value in recipe.parameters_of(axis, name).items()}
        if not before:
            continue
        st.markdown(f"**{literal(REGISTRIES[axis][name].label)}**")
        with st.container(horizontal=True):
            texts = {
                key: st.text_input(
                    literal(_LABELS.get(key, key)),
                    ", ".join(map(str, values)),
                    key=space.key("design", (axis, name, key, tune)),
                    help=f"`{key}` in a recipe.",
                )
                for key, values in before.items()
            }
        now = {key: [_value(part) for part in text.split(",") if part.strip()] for key, text in texts.items()}
        for key in (key for key, values in now.items() if len(values) != 1 and not (tune and values)):
            field = f"'{_LABELS.get(key, key)}' of {REGISTRIES[axis][name].label}"
            raise RecipeError(f"{field} needs one value, or several with grid search on.")
        for key, values in now.items():
            for value in values:
                REGISTRIES[axis][name].check(key, value, _LABELS.get(key))
        if now != before:
            fixed = {key: values[0] for key, values in now.items() if len(values) == 1}
            changed["parameters"].setdefault(axis, {})[name] = {
                key: value for key, value in fixed.items() if value != REGISTRIES[axis][name].defaults[key]
            }
            if tune:
                changed["grids"].setdefault(axis, {})[name] = {key: now[key] for key in now if key not in fixed}
    return changed
