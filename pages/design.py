"""Choose a method, and train."""

import streamlit as st

from clinml.base import count
from clinml.evidence.metrics import sample_size
from clinml.reporting.text import sentences, wording
from clinml.study.design import lacking_extra
from clinml.study.run import default_jobs, estimate_cost
from clinml.ui import act_and_go, need_cohort, page
from clinml.ui.actions import training
from clinml.ui.design import choose_preset, describe_preset, edit_recipe, offer_split, show_prevalence, show_ratios
from clinml.ui.state import scheduler
from clinml.ui.widgets import answer, literal

with page("design") as space:
    cohort = need_cohort(space)
    recipe = space.recipe
    cost = estimate_cost(cohort, recipe, default_jobs())
    time = f"{5 * round(cost.seconds / 5):.0f} seconds" if cost.seconds < 100 else f"{cost.seconds / 60:.0f} minutes"
    lacking = None if scheduler() else lacking_extra(recipe)  # a cluster's workers have their own libraries
    if space.refused:
        answer(f"First, correct the design. {next(iter(space.refused.values())).reason}")
    else:
        what = f" and compare {cost.candidates:,} methods" if cost.candidates > 1 else ""
        answer(f"Ready to train{what}, on {count(len(cohort.inputs), 'input')}. It takes about {time}.")
    if not space.borrowed and (advice := wording.naming_advice(cohort.outcome, cohort.origin)):
        st.info(literal(f"{advice.sentence} That is asked on the Data page."), icon=":material/edit:")
    choose_preset(space)
    with st.container():
        if lacking:
            st.warning(lacking.sentence, icon=":material/extension:")
        describe_preset(recipe)
        offer_split(space, cohort)
        show_prevalence(space, cohort)
    edit_recipe(space, cohort)
    size = sample_size(cohort, recipe)
    st.markdown(literal(sentences.enough_patients(size)), help=literal(sentences.sample_size(size)))
    show_ratios(cohort, recipe)
    st.button(
        "Train and test",
        type="primary",
        icon=":material/play_arrow:",
        disabled=bool(space.training or space.refused or (lacking and not lacking.others)),
        on_click=act_and_go("results", training.start, space),
    )
