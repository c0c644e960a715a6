"""The Design page's controls."""

from functools import partial

import streamlit as st

from clinml.base import listing
from clinml.clinical import RATIOS, SETS
from clinml.data import Cohort
from clinml.data.columns import MOST_SUBGROUPS
from clinml.evidence.metrics import in_hundred
from clinml.methods.registries import REGISTRIES
from clinml.study.design import AXES, PRESETS, Recipe, Validation, choice_label, preset, preset_name, recipe_label
from clinml.study.run import computed_ratios, ratio_findings
from clinml.ui.actions import design
from clinml.ui.design.fields import choose_hyperparameters, design_field, show_refusal
from clinml.ui.state import Workspace
from clinml.ui.widgets import act, bind, choose_threshold, literal, panel, say

_TITLES = {
    "imputer": "Fill missing values with",
    "ratios": "Clinical ratios",
    "reducer": "Reduce the features with",
    "resampler": "Balance the classes with",
    "classifier": "Classifier",
}
_MOST_LISTED = 60
_SCHEMES = {
    "auto": "Automatic: by site if there are enough, or else on every patient",
    "nested": "On every patient, a part at a time (nested cross-validation)",
    "holdout": "On one part that is set aside (hold-out)",
    "site": "On each site or period in turn",
}


def choose_preset(space: Workspace) -> None:
    """A design that was changed shows no preset as chosen, so that choosing its own again resets it."""
    recipe = space.recipe
    name = preset_name(recipe)
    is_untouched = name is not None and recipe == PRESETS[name].recipe and not space.refused
    st.selectbox(
        "Method",
        list(PRESETS),
        None,
        lambda name: PRESETS[name].label,
        placeholder=recipe_label(recipe) if name else "Your own recipe",
        help="Start from a preset. Every step can be changed below.",
        **bind(
            "preset", name if is_untouched else None, lambda new: design.use_recipe(space, new and PRESETS[new].recipe)
        ),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        if space.previous_design and space.design is None:
            st.caption(
                literal(f"The file before had the design: {recipe_label(space.previous_design)}."), width="content"
            )
            st.button("Reuse it for this file", on_click=act(design.reuse_previous, space))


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


def offer_split(space: Workspace, cohort: Cohort) -> None:
    """Only where the file has a site, a wave or a year."""
    by, site = space.recipe.for_cohort(cohort).validation.by, cohort.recruitment.site

    def set_split(name: str, is_on: bool) -> None:
        usual = preset().for_cohort(cohort).validation.by
        if is_on and name != usual:
            design.set_scheme(space, "site", name)
        else:
            design.set_scheme(space, "nested" if name == usual and not is_on else "auto")

    sites = len(cohort.target.sampling.site_names)
    labels = {site: f"Test each of the {sites:,} sites in '{site}' with a model that never saw it"} if site else {}
    for name in (name for name in cohort.sites_and_periods if name != site):
        labels[name] = (
            f"Test each of the {cohort.frame[name].nunique()} values of '{name}' with a model that never saw it"
        )
    for name, label in labels.items():
        st.toggle(
            literal(label),
            help="A harder test than a random split: how the model does at a site or in a period that it never saw.",
            **bind(f"design-split-{name}", by == name, partial(set_split, name)),
        )


def show_prevalence(space: Workspace, cohort: Cohort) -> None:
    """One that an earlier study left in the design can be taken out here. The Data page's own comes first."""
    if not (share := space.recipe.for_cohort(cohort).prevalence):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Risks will be for a clinic where {in_hundred(share)} have the outcome.", width="content")
        if not cohort.roles.prevalence:
            st.button("Use the file's own share", on_click=act(design.set_setting, space, "prevalence", None))


def show_ratios(cohort: Cohort, recipe: Recipe) -> None:
    labels = "; ".join(RATIOS[name].label for name in computed_ratios(cohort, recipe))
    others = " ".join(finding.sentence for finding in ratio_findings(cohort, recipe))
    if labels or others:
        said = f"Ratios that are computed for you: {labels}." if labels else "No ratio can be computed from this file."
        st.markdown(literal(said), help=literal(others) or None)


def _steps(space: Workspace, recipe: Recipe) -> None:
    if recipe.candidates:
        st.caption("This comparison lists its methods one by one.")
        drops = act(design.set_setting, space, "candidates", ())
        st.button("Drop the comparison, and choose steps by hand", on_click=drops)
        return
    st.caption("Choose several on any line to compare them. All are tested on the same patients.")
    for axis in AXES:
        current = getattr(recipe, axis)
        if axis == "ratios":
            current = [part for choice in current for part in choice.split("+")]
            options = {name: choice_label(axis, name) for name in SETS}
            options |= {ratio.name: ratio.label for ratio in RATIOS.values()}
            help = "A set, or single ratios, which together make one set. They are computed for you."
        else:
            methods = REGISTRIES[axis]
            options = {name: method.label for name, method in methods.items()}
            help = "\n".join(f"- **{literal(method.label)}:** {literal(method.help)}" for method in methods.values())
        field = design_field(space, axis, list(dict.fromkeys(current)), partial(design.set_setting, space, axis))
        st.multiselect(_TITLES[axis], list(options), format_func=options.__getitem__, help=help, **field)
        show_refusal(space, axis)


def _derived(space: Workspace, cohort: Cohort, recipe: Recipe) -> None:
    lines = "\n".join(f"{name} = {formula}" for name, formula in recipe.derived.items())
    st.text_area(
        "Inputs to compute from others, one on each line",
        placeholder="pulse pressure = sbp - dbp",
        help="In your file's units. They are computed for new patients too. Put a name with spaces between backquotes.",
        **design_field(space, "derived", lines, partial(design.set_derived, space, cohort)),
    )
    st.text_area(
        "Pairs in which one input changes the other's effect (interactions)",
        placeholder="age * sex",
        height=68,
        help="One pair on each line. Name them before you see any result.",
        **design_field(space, "interactions", "\n".join(recipe.interactions), partial(design.set_pairs, space, cohort)),
    )
    show_refusal(space, "derived", "interactions")
    st.caption(literal(f"Inputs: {listing((each.name for each in cohort.inputs), _MOST_LISTED)}."))


def _validation(space: Workspace, cohort: Cohort, current: Validation) -> None:
    def number(label: str, name: str, low: float, high: float, step: float, help: str) -> None:
        field = design_field(space, name, getattr(current, name), partial(design.set_validation, space, name))
        st.number_input(label, low, high, step=step, help=help, **field)

    sites = space.memo(
        "sites", cohort, lambda: [name for name in cohort.frame if 2 <= cohort.frame[name].nunique() <= MOST_SUBGROUPS]
    )
    sites = list(dict.fromkeys([*filter(None, [cohort.recruitment.site]), *sites]))
    scheme = st.selectbox(
        "How to test",
        [scheme for scheme in _SCHEMES if sites or current.by or scheme != "site"],
        format_func=_SCHEMES.__getitem__,
        help="Nested validation tests on every patient, and takes longer.",
        **design_field(space, design.SCHEME, current.scheme, partial(design.set_scheme, space)),
    )
    with st.container(horizontal=True):
        if scheme == "site":
            site = current.by if current.by in sites and design.SCHEME not in space.refused else None
            chooses = bind("design-by", site, partial(design.set_scheme, space, "site"))
            st.selectbox("Site or period column", sites, None, help="It is then no input.", **chooses)
        elif scheme == "holdout":
            number("Share kept for testing", "test_share", 0.05, 0.8, 0.05, "Held out: never trained on.")
        elif scheme == "nested":
            number("Parts that are tested in turn", "outer_folds", 2, 20, 1, "Outer folds. They give the figures.")
        help = "Inner folds. They choose the method, tune it, calibrate it and set its threshold."
        number("Parts for trials within training", "folds", 2, 20, 1, help)
    show_refusal(space, design.SCHEME)


def edit_recipe(space: Workspace, cohort: Cohort) -> None:
    recipe = space.recipe
    with panel("Steps: missing values, ratios, resampling and classifier", "steps", "account_tree"):
        _steps(space, recipe)
    with panel("Derived inputs and interactions", "derived", "function"):
        _derived(space, cohort, recipe)
    with panel("Fine settings of each step (hyperparameters)", "hyperparameters", "tune"):
        choose_hyperparameters(space, recipe)
    with panel("Validation, threshold and seed", "validation", "rule"):
        _validation(space, cohort, recipe.validation)
        choose_threshold(recipe.threshold, partial(design.set_setting, space, "threshold"), "design-threshold")
        help = "Trying seeds until the AUC is high inflates it."
        seed = design_field(space, "seed", recipe.seed, partial(design.set_setting, space, "seed"))
        st.number_input("Seed", 0, 2**32 - 1, help=help, width=200, **seed)
        if recipe.subgroups:
            columns = list(dict.fromkeys([*recipe.subgroups, *cohort.frame]))
            sets = bind(
                "design-subgroups", list(recipe.subgroups), lambda new: design.set_setting(space, "subgroups", (*new,))
            )
            st.multiselect("Also report by", columns, **sets)
