"""The control for the threshold's rule, on the Design and Results pages."""

import streamlit as st

from clinml.study.recipe import Threshold

_RULES = {
    "sensitivity": "Target sensitivity",
    "specificity": "Target specificity",
    "youden": "Best balance (Youden)",
    "risk": "A fixed risk",
}


def choose_threshold(current: Threshold, key: str) -> Threshold:
    left, right = st.columns(2, gap="large")
    rules = list(_RULES)
    rule = left.selectbox(
        "Set the threshold by",
        rules,
        rules.index(current.rule),
        _RULES.__getitem__,
        key=f"{key}-rule",
        help="It is learned from training patients.",
    )
    start = round(100 * current.value) if rule == current.rule else 20 if rule == "risk" else 85
    start = min(max(start, 1), 99)
    if rule == "youden":
        return current.changed(rule=rule)
    percent = right.slider(
        _RULES[rule],
        1,
        99,
        start,
        format="%d%%",
        key=f"{key}-{rule}",
        help="Finding more cases means more needless referrals.",
    )
    return current if (rule, percent) == (current.rule, start) else current.changed(rule=rule, value=percent / 100)
