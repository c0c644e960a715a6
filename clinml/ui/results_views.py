"""The views of the Results page. The first three serve an external validation too."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from clinml.base import Progress, capitalised, listing
from clinml.evidence import Results, StudyResults, ValidationResults, cached_table, study_results
from clinml.evidence.comparison import Comparison
from clinml.evidence.diagnostics import (
    SAMPLES,
    complete_cases,
    known_stability,
    learning_curve,
    shortcut_effects,
    stability,
)
from clinml.evidence.explanation import smallest_panel
from clinml.evidence.metrics import Sites, clear_gaps
from clinml.methods.fitted import Equation
from clinml.reporting.charts import EVENT, MODEL, Exhibit, joined, risk_text
from clinml.reporting.exhibits import (
    comparators,
    comparison,
    effects,
    explanation,
    follow_up,
    performance,
    printed,
    robustness,
    sites,
    stages,
)
from clinml.reporting.narrative import subgroup_limits
from clinml.reporting.text import headline, sentences
from clinml.screening import screening_model
from clinml.study import METRICS, Study
from clinml.study.design import PRESETS, preset_name
from clinml.study.run import Workers
from clinml.ui.actions import study as actions
from clinml.ui.shell import act_and_go
from clinml.ui.state import Workspace, host_workers
from clinml.ui.widgets import (
    act,
    answer,
    ask_prevalence,
    bind,
    bullets,
    choose_threshold,
    computed,
    draw,
    fold_notes,
    literal,
    on_request,
    panel,
    say,
    show,
    show_key_figures,
    verdict,
    warn,
)

Analysis = Callable[[Study, Workers, Progress], pd.DataFrame]
_LEAD_CHART_HEIGHT = 410  # pixels: what a window of 768 has left below the answer and the tabs
_RISK_GROUPS = "In each third of the predicted risks, the two should be close."
_SITES = "Sites"
_IN_FULL = "The model"


def lead(results: Results, verdict: str = "") -> None:
    answer(verdict or sentences.headline(results.performance), MODEL if results.better_than_chance else EVENT)
    whom = "".join(f" {sentence}" for sentence in sentences.population(results))
    if isinstance(results, StudyResults) and results.tested.rows < results.rows:
        whom += f" The figures are from the {results.tested.rows:,} rows that were set aside for testing."
    st.caption(literal(f"{results.model.label}. {sentences.patients(results)} Outcome: {results.outcome}.{whom}"))


def _at_a_glance(results: Results, picture: Exhibit) -> list[str]:
    """The figures, their warnings and one picture, which fit a laptop's first screen. Returns the lesser findings."""
    left, right = st.columns([6, 5], gap="medium")
    with left, st.container(key="lead-figures"):
        for each in headline.verdicts(results):
            st.markdown(f"**{literal(each.question)}** {literal(each.answer)}")
        show_key_figures(headline.key_figures(results))
        verdict(joined(*sentences.new_hospital(results.sites)))
        say(*sentences.without_deaths(results))
        st.caption(literal(" ".join(["Ranges are 95% intervals.", *headline.standing(results)])))
        notes = warn(results.findings, headline.cautions(results))
    with right, st.container(gap="xsmall"):
        verdict(picture.title, picture.reading)
        draw(picture, _LEAD_CHART_HEIGHT)
    return notes


def overview(results: StudyResults | ValidationResults) -> None:
    roc = performance.roc(results)
    by_risk = follow_up.by_risk_group(results.over_time) if results.over_time and not results.is_score else None
    by_site = sites.forest(results.sites) if results.sites else None
    notes = _at_a_glance(results, by_site or by_risk or roc)
    with panel("The results in words", "summary", "notes"):
        st.markdown(bullets(sentences.summary(results)))
    fold_notes(notes)
    if results.stages:
        show(stages.questions(results.stages))
        show(stages.confusion(results.stages))
    if results.over_time:
        table = by_risk and replace(by_risk, title="Predicted and observed risk", reading=_RISK_GROUPS, chart=None)
        table = by_risk if by_site else table
        show(table)
        show(follow_up.incidence(results.over_time.incidence, results.tested.are_weighted))
    for figures, *curves in comparators.head_to_head(results):
        show(figures)
        show(*curves)
    show(roc if by_risk or by_site else None, performance.precision_recall(results))
    show(performance.metrics(results.performance))
    show(performance.confusion(results), performance.baselines(results) if isinstance(results, StudyResults) else None)
    show(comparators.beyond_basic(results))


def calibration(results: Results) -> None:
    verdict(sentences.trust(results))
    show(performance.calibration(results), performance.decision_curve(results))
    show(performance.risk_distribution(results))


def site_by_site(found: Sites | None) -> None:
    if found is None:
        return
    verdict(" ".join(sentences.new_hospital(found)) or "This study cannot tell what to expect at a new hospital.")
    table, *forests = sites.exhibits(found)
    show(*forests[:2])
    show(*forests[2:])
    show(table, whole=True)


def _threshold(space: Workspace, study: Study) -> None:
    previews = space.previews
    chosen = previews.threshold or study.threshold_rule
    trial = space.memo("threshold", (study, chosen, previews.prevalence), lambda: actions.previewed(study, previews))
    results = study_results(trial)
    verdict(joined(trial is not study and sentences.headline(results.performance), sentences.threshold(results)))
    choose_threshold(chosen, partial(setattr, space.previews, "threshold"), "threshold")
    ask_prevalence(
        "prevalence",
        trial.prevalence,
        partial(actions.try_prevalence, space, study),
        "Adapts the model to your clinic, without new data. Its risks, threshold, figures and exports all follow. "
        "Left empty, they are for this file's own share.",
    )
    with st.container():
        if trial is study:
            whose = "question" if study.cohort.outcome.question_names else "model"
            used = "Every page, report and export uses it."
            if study.asked:
                used = f"Referral goes by the first question, {study.cohort.outcome.question_names[0]}."
            elif other := space.other_model:
                used = (
                    f"Screen does not use it: it has '{other.name}', whose threshold is {risk_text(other.threshold)}."
                )
            st.caption(literal(f"This is the {whose}'s threshold. {used}"))
        else:
            label = "Use this threshold" if trial.prevalence == study.prevalence else "Adapt the model to my clinic"
            st.button(label, type="primary", on_click=act(actions.use_previewed, space, study.asked))
            st.caption("This is a preview until you use it.")
    show(performance.thousand(results), performance.risk_distribution(results))


def _subgroups(space: Workspace, study: Study) -> None:
    if study_results(study).subgroups:
        limits = list(subgroup_limits(study_results(study), study.cohort.inputs))
        is_unequal = any(each.in_abstract for each in limits)
        said = "No group is clearly served worse."
        if clear_gaps(study_results(study).subgroups):
            said = "With one threshold for everyone, the model misses more of the cases at some ages than at others."
        verdict("Some groups are served worse than others." if is_unequal else said)
        st.markdown(bullets([joined(each.fact, each.effect) for each in limits]))
    st.multiselect(
        "Also report by",
        study.cohort.frame.columns,
        help="Any input, or a left-out column with few values. Numbers are cut into thirds.",
        **bind("subgroups", list(study.recipe.subgroups), partial(actions.set_subgroups, space)),
    )
    show(performance.subgroups(study_results(study)))
    show(robustness.complete_cases(complete_cases(study), study_results(study).performance))


def _pick(space: Workspace, study: Study, results: Results) -> None:
    name = space.previews.candidate or study.chosen
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Method to explain, screen with and export",
            [row.name for row in results.candidates if not row.error],
            format_func=study.labels.__getitem__,
            help="A pick after seeing these figures is marked in every report.",
            **bind("candidate", name, partial(setattr, space.previews, "candidate")),
        )
        is_settled = name == study.chosen or bool(space.revising)
        st.button("Use this method", disabled=is_settled, on_click=act(actions.pick, space, name))


def _analysis(space: Workspace, study: Study, name: str, label: str, analysis: Analysis) -> pd.DataFrame | None:
    """The table that the study keeps under this name, or else a button that computes it."""
    if (table := cached_table(study, name)) is not None:
        return table
    return on_request(space, name, study.risk_fingerprint, label, partial(analysis, study, host_workers()))


def _candidates(space: Workspace, study: Study) -> None:
    results = study_results(study)
    compared = results.comparison
    if compared:
        verdict(sentences.comparison(compared, results.candidates))
        if not study.asked:  # a pick holds for every stage
            _pick(space, study, results)
        show(*(comparison.overlaid(results, compared, column) for column in ("sensitivity", "precision")))
    else:
        verdict("This study tried one method. To compare several, choose them under Steps on the Design page.")
    show(comparison.failures(results))
    with panel("Every figure of every method", "leaderboard") as fold:
        if fold.open:
            parts = comparison.PARTS
            part = st.radio("Figures", list(parts), format_func=lambda part: capitalised(parts[part]), horizontal=True)
            show(comparison.leaderboard(results, part))
    if compared:
        _in_detail(results, compared)


def _in_detail(results: StudyResults, compared: Comparison) -> None:
    with panel("Does each step earn its place?", "ablation") as fold:
        if fold.open and (ablation := comparison.ablation(results, compared)):
            show(ablation)
        elif fold.open:
            st.caption("This needs two methods that differ by one step, such as with and without ratios.")
    with panel("Could the differences be chance?", "paired-tests") as fold:
        if fold.open:
            show(comparison.paired_tests(results, compared))
    with panel("Heat map and ranks", "heat-map") as fold:
        if fold.open:
            metric = st.selectbox("Metric", list(METRICS), format_func=METRICS.__getitem__, width=200)
            show(comparison.heat_map(results, metric))
            show(comparison.ranks(results, compared, metric))


def _panel(space: Workspace, study: Study) -> None:
    table = _analysis(space, study, "smallest-panel", "Find the smallest panel", smallest_panel)
    if table is None:
        return
    verdict(explanation.panel_sentence(study, table))
    show(explanation.smallest_panel(table))
    inputs = list(table[table["enough"]].iloc[0]["inputs"])
    if len(inputs) < len(study.cohort.inputs):
        designs = act_and_go("design", actions.design_on_panel, space, inputs)
        st.button("Design a study on this list", type="primary", on_click=designs)


def _stability(space: Workspace, study: Study) -> None:
    if study.asked:
        st.caption("Stability is checked for the first question.")
        return
    if (found := known_stability(study)) is None:
        say(f"This trains it again on {SAMPLES} samples of your patients.")
        work = partial(stability, study, host_workers())
        found = on_request(space, "stability", study.fingerprint, "Check the stability", work)
    if found:
        verdict(robustness.stability_sentence(found))
        *figures, table = robustness.stability(found, study.final.threshold)
        show(*figures)
        show(table)


def _sample_size(space: Workspace, study: Study) -> None:
    size = study_results(study).sample_size
    verdict(sentences.enough_patients(size), sentences.sample_size(size))
    table = _analysis(space, study, "learning-curve", "Draw the learning curve", learning_curve)
    show(None if table is None else explanation.learning_curve(table))


def _shortcuts(space: Workspace, study: Study) -> None:
    say(
        "Several papers let test patients shape the model. This reruns your model with each such shortcut, to "
        "show what it adds on your data."
    )
    if (name := preset_name(study.recipe)) and PRESETS[name].reported:
        say(f"This method's paper reported {PRESETS[name].reported}")
    if leaks := [f"'{doubt.column}'" for doubt in study.cohort.doubts if not doubt.overruled]:
        say(f"Left out here as not known at screening: {listing(leaks)}. A paper that used that would score higher.")
    table = _analysis(space, study, "shortcuts", "Try the shortcuts", shortcut_effects)
    if table is not None:
        verdict(explanation.shortcut_sentence(table))
        show(explanation.shortcuts(table))


def _more_checks(space: Workspace, study: Study) -> None:
    for question, check in (
        ("Are there enough patients?", _sample_size),
        ("Would fewer tests do?", _panel),
        ("Would other patients have given the same model?", _stability),
        ("Why is my AUC lower than the paper's?", _shortcuts),
    ):
        with st.container():
            st.subheader(question)
            check(space, study)


def _in_full(space: Workspace, study: Study) -> None:
    verdict("This is the whole model. To print it, get the card or the calculator from the Report page.")
    exhibits = computed(space, "in-full", study.fingerprint, lambda _: printed.of_study(study))
    for exhibit in exhibits or ():
        show(exhibit, whole=True)
    if exhibits and isinstance(study.pipeline.classifier, Equation):
        show(effects.nomogram(screening_model(study)))
        curves = effects.effects(study)
        for start in range(0, len(curves), 2):
            show(*curves[start : start + 2])


VIEWS: dict[str, Callable[[Workspace, Study], None]] = {
    "Overview": lambda _, study: overview(study_results(study)),
    "Calibration": lambda _, study: calibration(study_results(study)),
    "Threshold": _threshold,
    _SITES: lambda _, study: site_by_site(study_results(study).sites),
    "Subgroups": _subgroups,
    _IN_FULL: _in_full,
    "Methods compared": _candidates,
    "More checks": _more_checks,
}


def views_of(study: Study) -> list[str]:
    is_printed = study.candidate().method("classifier").is_printed
    applies = {_IN_FULL: is_printed, _SITES: study.cohort.recruitment.site is not None}
    return [name for name in VIEWS if applies.get(name, True)]
