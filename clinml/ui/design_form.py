"""The Design page's controls. Each returns its part of the recipe."""

from typing import Any

import streamlit as st

from clinml.base.errors import RecipeError
from clinml.clinical.ratios import RATIOS, SETS
from clinml.data.cohort import MOST_SUBGROUPS, Cohort
from clinml.methods import REGISTRIES
from clinml.study.candidate import AXES, choice_label
from clinml.study.presets import PRESETS, preset_name
from clinml.study.recipe import Recipe, Validation
from clinml.ui.data_roles import position
from clinml.ui.hyperparameter_form import choose_hyperparameters
from clinml.ui.text import literal, say
from clinml.ui.threshold_form import choose_threshold
from clinml.ui.workspace import Workspace

_TITLES = {
    "imputer": "Fill missing values with",
    "ratios": "Clinical ratios",
    "reducer": "Reduce the features with",
    "resampler": "Balance the classes with",
    "classifier": "Classifier",
}
_SCHEMES = {
    "auto": "Automatic: nested up to 5,000 rows, hold-out above",
    "nested": "Nested cross-validation",
    "holdout": "Hold-out",
    "site": "Hold out each site or period",
}


def choose_preset(space: Workspace) -> None:
    key, names = space.key("design", "preset"), list(PRESETS)
    st.selectbox(
        "Method",
        names,
        position(names, preset_name(space.recipe)),
        lambda name: PRESETS[name].label,
        key=key,
        on_change=lambda: space.use_recipe(PRESETS[st.session_state[key] or names[0]].recipe),
        placeholder="Your own recipe",
        help="Start from a preset. Every step can be changed below.",
    )


def describe_preset(recipe: Recipe) -> None:
    if name := preset_name(recipe):
        preset = PRESETS[name]
        say(
            preset.does
            if recipe.name == name
            else "This design started from that preset. The sections below show what will run."
        )
        if preset.paper:
            with st.container(border=True):
                st.markdown(f"**The paper.** {literal(preset.paper)}.")
                st.markdown(f"**It reported** {literal(preset.reported)}")
                st.markdown(f"**How we differ.** {literal(preset.departures)}")


def _steps(space: Workspace, recipe: Recipe) -> dict[str, Any]:
    if recipe.candidates:
        st.caption("This comparison lists its candidates one by one.")
        st.button(
            "Drop the comparison, and choose steps by hand",
            on_click=space.use_recipe,
            args=(recipe.changed(candidates=()),),
        )
        return {}
    st.caption("Choose several on any line to compare them. All candidates share the same splits.")
    axes = {}
    for axis in AXES:
        current = getattr(recipe, axis)
        if axis == "ratios":
            current = tuple(part for choice in current for part in choice.split("+"))
            options = {
                **{name: choice_label(axis, name) for name in SETS},
                **{r.name: r.label for r in RATIOS.values()},
            }
            help = "A set, or single ratios, which together make one set. They are computed for you."
        else:
            options = {name: method.label for name, method in REGISTRIES[axis].items()}
            help = "\n".join(f"- **{literal(m.label)}:** {literal(m.help)}" for m in REGISTRIES[axis].values())
        axes[axis] = st.multiselect(
            _TITLES[axis],
            list(options),
            list(dict.fromkeys(current)),
            options.__getitem__,
            key=space.key("design", axis),
            help=help,
        )
    for axis in (axis for axis, names in axes.items() if not names):
        raise RecipeError(f"Choose at least one for '{_TITLES[axis]}', under Steps.")
    return axes


def _validation(space: Workspace, cohort: Cohort, current: Validation) -> Validation:
    def key(name: str) -> str:
        return space.key("design", name)

    sites = space.memo(
        "sites", cohort, lambda: [c for c in cohort.frame if 2 <= cohort.frame[c].nunique() <= MOST_SUBGROUPS]
    )
    schemes = [scheme for scheme in _SCHEMES if sites or scheme != "site"]
    scheme = st.selectbox(
        "How to test",
        schemes,
        position(schemes, current.scheme) or 0,
        _SCHEMES.__getitem__,
        key=key("scheme"),
        help="Nested validation tests on every patient, and takes longer.",
    )
    settings: dict[str, Any] = {"scheme": scheme, "by": None}
    with st.container(horizontal=True):
        if scheme == "site":
            settings["by"] = st.selectbox(
                "Site or period column",
                sites,
                position(sites, current.by) or 0,
                key=key("by"),
                help="It is then no input.",
            )
        if scheme == "holdout":
            settings["test_share"] = st.number_input(
                "Share held out", 0.05, 0.8, current.test_share, 0.05, key=key("share"), help="Never trained on."
            )
        if scheme == "nested":
            settings["outer_folds"] = st.number_input(
                "Outer folds", 2, 20, current.outer_folds, key=key("outer"), help="They give the reported figures."
            )
        settings["folds"] = st.number_input(
            "Inner folds",
            2,
            20,
            current.folds,
            key=key("folds"),
            help="They choose, tune, calibrate and set the threshold.",
        )
    return current.changed(**settings)


def edit_recipe(space: Workspace, cohort: Cohort) -> None:
    """Show every control, and put what they say into the workspace."""
    recipe = space.recipe
    with st.expander("Steps", icon=":material/account_tree:"):
        recipe = recipe.changed(**_steps(space, recipe))
    with st.expander("Hyperparameters and grid search", icon=":material/tune:"):
        recipe = recipe.changed(**choose_hyperparameters(space, recipe))
    with st.expander("Validation, threshold and seed", icon=":material/rule:"):
        recipe = recipe.changed(
            validation=_validation(space, cohort, recipe.validation),
            threshold=choose_threshold(recipe.threshold, space.key("design", "threshold")),
            seed=st.number_input(
                "Seed",
                0,
                2**32 - 1,
                recipe.seed,
                key=space.key("design", "seed"),
                help="Trying seeds until the AUC is high inflates it.",
                width=200,
            ),
        )
    if recipe != space.recipe:
        base = preset_name(recipe) or "custom"
        is_preset = base in PRESETS and recipe.changed(name=base) == PRESETS[base].recipe
        space.design = recipe.changed(
            name=base if is_preset else f"{base}, changed", subgroups=[n for n in recipe.subgroups if n in cohort.frame]
        )
