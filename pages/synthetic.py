"""Check the rows that resampling made."""

import streamlit as st

from clinml.evidence.synthetic import study_resamplers, synthetic_check
from clinml.methods.resamplers import RESAMPLERS, WITHOUT_NEW_ROWS
from clinml.reporting.exhibits import synthetic as exhibits
from clinml.ui.navigation import link
from clinml.ui.shell import need_study, page
from clinml.ui.text import answer
from clinml.ui.waiting import computed
from clinml.ui.widgets import show

with page("synthetic") as space:
    study = need_study(space)
    top = st.container()
    names = st.multiselect(
        "Resamplers to look at",
        [name for name in RESAMPLERS if name not in WITHOUT_NEW_ROWS],
        study_resamplers(study),
        lambda name: RESAMPLERS[name].label,
        key=space.key("results", "resamplers"),
        help="Each is applied to the final model's training rows. Looking changes nothing in the study.",
        persist_state="session",
    )
    checks = computed(space, f"synthetic-{names}", lambda p: [synthetic_check(study, n, p) for n in names])
    with top:
        if study.candidate().resampler.name in WITHOUT_NEW_ROWS:
            answer("This model was trained without resampling. You can still see what a resampler would make.")
        elif checks:
            answer(exhibits.sentence(checks[0]))
    if checks:
        show(exhibits.summary(checks))
        pairs = [checks[start : start + 2] for start in range(0, len(checks), 2)]
        for draw in (exhibits.tsne, exhibits.distances):
            for pair in pairs:
                show(*map(draw, pair))
        if features := next((check.distances["feature"].tolist() for check in checks if len(check.distances)), None):
            feature = st.selectbox("Feature to compare", features, width=360)
            for pair in pairs:
                show(*(exhibits.overlay(check, feature) for check in pair if len(check.distances)))
    link("explain")
