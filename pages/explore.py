"""Look at the cohort before fitting anything."""

import streamlit as st

from clinml.clinical import pretty
from clinml.data.columns import display_names
from clinml.evidence.cohort import description
from clinml.reporting.exhibits import characteristics
from clinml.reporting.exhibits import cohort as exhibits
from clinml.ui import link, need_cohort, page
from clinml.ui.widgets import answer, show, tabs, verdict

with page("explore") as space:
    cohort = need_cohort(space)
    entries = space.memo(
        "described", cohort, lambda: description.cohort_table(cohort.inputs, cohort.matrix, cohort.target.question)
    )
    rows = "synthetic rows" if cohort.is_synthetic else "rows"
    share = f"{cohort.target.question.prevalence:.0%}"
    if cohort.roles.weight:
        share += " by the weights"
    if cohort.target.question.unanswered:
        share += ", allowing for those who left follow-up"
    answer(f"{cohort.events:,} of {len(cohort):,} {rows} ({share}) have the outcome ({cohort.outcome}).")
    view = tabs(["Patients", "Missing values", "Distributions", "Correlations"], "explore-view")
    if view == "Patients":
        show(exhibits.balance(cohort))
        show(space.memo("characteristics", cohort, lambda: characteristics(cohort)))
    elif view == "Missing values":
        verdict(exhibits.gaps_sentence(entries))
        show(exhibits.missing_values(entries))
    elif view == "Distributions":
        inputs = dict(zip(display_names(cohort.inputs), cohort.inputs, strict=True))
        label = st.selectbox("Input", list(inputs), width=360)
        show(exhibits.distribution(description.distribution(cohort, inputs[label]), label, pretty(inputs[label].unit)))
    elif len(table := space.memo("correlations", cohort, lambda: description.correlations(cohort))) > 1:
        verdict(exhibits.closest_pair(table))
        show(exhibits.correlations(table))
    else:
        st.caption("Correlations need at least two numeric inputs.")
    link("design")
