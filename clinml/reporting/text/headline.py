"""What the Results page leads with: a few figures, what to hold them against, and what undermines them."""

from dataclasses import dataclass

from clinml.base import listing
from clinml.evidence import Baseline, Results, StudyResults, ValidationResults
from clinml.evidence.comparison import Comparator
from clinml.evidence.metrics import clear_gaps
from clinml.reporting.charts import Formatted
from clinml.reporting.text.sentences import trust


@dataclass(frozen=True)
class KeyFigure:
    label: str
    number: Formatted


def key_figures(results: Results) -> list[KeyFigure]:
    """Three that every study has, and a fourth that suits its kind of outcome."""
    figures = results.performance
    if results.over_time and not results.prevalence:
        course = results.over_time
        last = KeyFigure(f"Observed risk {course.incidence.within}", Formatted.of(course.observed, ".0%"))
    elif results.stages:
        last = KeyFigure(
            "Stage agreement (weighted kappa)" if results.stages.are_ordered else "Class agreement (kappa)",
            Formatted.of(results.stages.kappa, ".2f"),
        )
    else:
        last = KeyFigure("Referred who are cases (PPV)", Formatted.of(figures["ppv"], ".0%"))
    return [
        KeyFigure(
            "AUC within sites (0.5 is chance)" if results.sites else "AUC (0.5 is chance)",
            Formatted.of(figures.auc, ".2f"),
        ),
        KeyFigure("Cases found (sensitivity)", Formatted.of(figures.sensitivity, ".0%")),
        KeyFigure("Non-cases cleared (specificity)", Formatted.of(figures.specificity, ".0%")),
        last,
    ]


_BASIC = {"basic": "the basic inputs", "age_sex": "age and sex", "age": "age"}


@dataclass(frozen=True)
class Verdict:
    question: str
    answer: str


def verdicts(results: Results) -> list[Verdict]:
    """What a doctor asks first. A comparison is of AUCs."""

    def against(rival: Baseline | Comparator, no: str, unclear: str = "Not clearly") -> str:
        lead = rival.difference
        word = "Yes" if lead.is_ahead else no if lead.is_behind else unclear
        return f"{word}: its AUC is {rival.auc.value + lead.value:.3f}, against {rival.auc.value:.3f}."

    said = [Verdict("Can the risks be trusted?", trust(results))]
    for each in _simpler(results):
        if each.name in _BASIC:
            adds = any(own.added and own.added.is_shown and own.label == each.label for own in results.comparators)
            answer = against(each, "No", "Something, though how much is uncertain" if adds else "Not clearly")
            said.append(Verdict(f"Does the model add anything to {_BASIC[each.name]}?", answer))
    for score in _scores(results):
        said.append(Verdict(f"Is it better than {score.label}?", against(score, "No, it is worse")))
    return said


def _simpler(results: Results) -> list[Baseline]:
    return [each for each in results.baselines if not each.is_same] if isinstance(results, StudyResults) else []


def _scores(results: Results) -> list[Comparator]:
    """Those that are already in use."""
    return [each for each in results.comparators if each.detail]


def _methods(results: Results) -> list[Baseline]:
    """Simpler methods on the same inputs."""
    return [each for each in _simpler(results) if each.name not in _BASIC]


def standing(results: Results) -> list[str]:
    """One sentence for the simpler methods that the model beats, and one for those that it cannot be told from."""
    rivals = [each for each in _methods(results) if not each.difference.is_behind]
    verdicts = {
        "Better than": [each for each in rivals if each.difference.is_ahead],
        "Not clearly different from": [each for each in rivals if not each.difference.is_ahead],
    }
    said = [f"{verdict}: {'; '.join(map(_with_auc, alike))}." for verdict, alike in verdicts.items() if alike]
    if columns := dict.fromkeys(low.column for low, _ in clear_gaps(results.subgroups)):
        said.append(f"Whom it finds and refers differs by {listing(columns)}: see Subgroups.")
    if isinstance(results, ValidationResults) and results.development.auc.value > 0:
        said.append(f"In development, the AUC was {results.development.auc.value:.2f}.")
    return said


def _with_auc(rival: Baseline | Comparator) -> str:
    """To three places, since a clear lead may be under 0.01."""
    return f"{rival.label} (AUC {rival.auc.value:.3f})"


def cautions(results: Results) -> list[str]:
    """What speaks against the figures, beside the findings."""
    said = []
    single = [each for each in results.comparators if each.name == "best_input" and not each.detail]
    rivals: list[Baseline | Comparator] = [*_scores(results), *_simpler(results), *single]
    if better := [each for each in rivals if each.difference.is_behind]:
        said.append(f"The model is worse than: {'; '.join(map(_with_auc, better))}.")
    if isinstance(results, StudyResults) and results.flags and results.flags.difference.is_ahead:
        said.append(f"Without knowing which tests were skipped, the AUC is {results.flags.auc_without.value:.2f}.")
    return said
