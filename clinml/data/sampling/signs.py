"""What in a file says that its patients are not everyone who came, and the question that follows."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from clinml.base import Answer, Clarification, Ints, listing
from clinml.clinical import WORDS, header_words, squash, unaccented
from clinml.data.outcome import EVENT, FollowUp, Target
from clinml.data.roles import Roles
from clinml.data.table import Column, Table

QUESTION = "How were these patients chosen?"
WAYS = {
    "everyone": "Everyone who came",
    "cases": "Cases and controls",
    "matched": "Matched sets",
    "survey": "A survey or case-cohort study",
}
_WHICH_WEIGHTS = "Of several, take those of the smallest subsample that your inputs come from."
_FILLERS = set("id no nr num number code var variable variance pseudo masked unit group the of yr year full".split())
_ALSO_OF_A_BODY = {"final", "exam", "sample", "person", "interview"}  # beside 'weight'
_LARGEST_SET = 12  # rows, in a typical matched set
_MOST_SETS = 0.9  # of them must have cases and controls both; a patient's visits mostly have one or the other
_FEW_WEIGHTS = 10  # different ones, as where the cases have 1, and the others that of their stratum
_NO_BODY = 7_000  # above any newborn's weight in grams
_FEWEST_SETS = 20
_TIMES = ("as many", "twice as many", *(f"{n} times as many" for n in (3, 4, 5)))  # more comes by chance too often
_FEWEST_IN_A_RATIO = 30  # cases, likewise


class Part(Enum):
    WEIGHTS = "a survey's weights"
    CLUSTERS = "a survey's clusters"
    STRATA = "a survey's strata"
    SETS = "the numbers of matched sets"


def _has_small_groups(column: Column) -> bool:
    sizes = np.bincount(column.levels[column.levels >= 0])
    return len(sizes) >= _FEWEST_SETS and 2 <= float(np.median(sizes)) <= _LARGEST_SET


def _holds_weights(column: Column, words: set[str]) -> bool:
    """'Weight' or 'final weight' is the patient's own, unless no body could have such numbers."""
    if column.kind != "numeric" or column.levels.max() < 1 or np.nanmin(column.cell_numbers) < 0:
        return False
    if WORDS["sampling_weight"].in_header([*words, squash(column.name)]):
        return True
    if not WORDS["weight"].in_header(words):
        return False
    others = {word for word in words if not WORDS["weight"].in_header([word])}
    if not others <= WORDS["sampling"].words:
        return False
    if others - _ALSO_OF_A_BODY:
        return True
    weights = column.cell_numbers[column.codes]
    is_case_cohort = np.nanmin(weights) <= 1 and np.mean(weights == 1) > 0.05 and column.levels.max() < _FEW_WEIGHTS
    return bool(is_case_cohort or abs(np.nanmean(weights) - 1) < 0.001 or np.nanquantile(weights, 0.9) > _NO_BODY)


def sampling_part(column: Column) -> Part | None:
    """By its header, where its values agree."""
    words = {unaccented(word) for word in column.words if not word.isdigit()} - _FILLERS
    if not words:
        return None
    if _holds_weights(column, words):
        return Part.WEIGHTS
    if any(WORDS["matched_set"].in_header([word]) for word in words) or words <= WORDS["stratum"].words:
        rest = {word for word in words if not WORDS["matched_set"].in_header([word])}
        if rest <= WORDS["case"].words | WORDS["control"].words | WORDS["stratum"].words and _has_small_groups(column):
            return Part.SETS
    # 'Cluster' and 'stratum' alone may be a kind of patient, or a trial's stratum of risk.
    if words - {"cluster", "clusters", "stratum", "strata"}:
        for concept, part in (("cluster", Part.CLUSTERS), ("stratum", Part.STRATA)):
            if WORDS[concept].in_header(words) and words <= WORDS[concept].words | WORDS["sampling"].words:
                return part
    return None


def _holds_sets(column: Column, rows: Ints, answers: Ints) -> bool:
    """Whatever its header: nearly every value has one case, and some controls."""
    levels = column.levels[rows]
    cases, sizes = (np.bincount(levels[levels >= 0], each) for each in (answers[levels >= 0], None))
    cases, sizes = cases[sizes > 0], sizes[sizes > 0]
    return len(sizes) >= _FEWEST_SETS and bool(np.mean((cases == 1) & (sizes > 1)) >= _MOST_SETS)


def _says_case_and_control(outcome: Column) -> bool:
    """'Control' by itself may be the healthy side of any study, and so is no sign."""
    texts = [outcome.name, *outcome.labels.cat.categories[:_LARGEST_SET]]
    words = [word for text in texts for word in header_words(text)]
    has_both = WORDS["case"].in_header(words) and WORDS["control"].in_header(words)
    return has_both or squash(outcome.name) in ("casecontrol", "caco", "cc")


def _whole_ratio(cases: int, others: int) -> int | None:
    is_whole = cases >= _FEWEST_IN_A_RATIO and others % cases == 0 and 1 <= others // cases <= len(_TIMES)
    return others // cases if is_whole else None


@dataclass(frozen=True)
class Signs:
    """``chosen`` is a sentence on why the share of cases looks chosen. The rest name columns."""

    roles: Roles
    chosen: str | None = None
    sets: str | None = None
    weights: tuple[str, ...] = ()
    cluster: str | None = None
    stratum: str | None = None

    @classmethod
    def of(cls, table: Table, roles: Roles, rows: Ints, target: Target) -> "Signs":
        """``target`` is that of the ``rows``."""
        outcome = table[roles.outcome or ""]
        answers = (target.status == EVENT).astype(np.int64) if isinstance(target, FollowUp) else target.question.answers
        free = [each for each in table if each.name not in (roles.outcome, roles.time, roles.id, *roles.keep)]
        parts = {column.name: sampling_part(column) for column in free}

        def named(part: Part, word: str | None = None) -> list[str]:
            """The columns that hold the part, or else those whose whole header is such a word."""
            plain = [name for name in parts if word and name in WORDS[word]]
            return [name for name in parts if parts[name] is part] or plain

        sets = named(Part.SETS) or [
            each.name
            for each in free
            if not WORDS["patient"].in_header(each.words)
            and _has_small_groups(each)
            and _holds_sets(each, rows, answers)
        ]
        cases = int(answers.sum())
        is_everyone = table.is_synthetic or bool(
            table.origin and table.origin.definition and isinstance(target, FollowUp)
        )
        is_plain = not (roles.above or roles.below or roles.label_groups or is_everyone)
        chosen = None
        if _says_case_and_control(outcome):
            chosen = f"'{outcome.name}' speaks of cases and controls."
        elif is_plain and (ratio := _whole_ratio(cases, len(answers) - cases)):
            chosen = f"There are {cases:,} patients with the outcome, and exactly {_TIMES[ratio - 1]} without it."
        weights = named(Part.WEIGHTS, "weight" if Part.CLUSTERS in parts.values() else None)
        found = (sets, named(Part.CLUSTERS, "cluster"), named(Part.STRATA, "stratum"))
        matched, cluster, stratum = (next(iter(names), None) for names in found)
        return cls(roles, chosen, matched, tuple(weights), cluster, stratum)

    @property
    def _of_sets(self) -> str | None:
        return self.sets and f"'{self.sets}' seems to number matched sets of cases and controls."

    @property
    def _of_weights(self) -> str | None:
        names = listing(f"'{name}'" for name in self.weights)
        return f"A survey's weights seem to be in {names}." if self.weights else None

    @property
    def cases_were_chosen(self) -> bool:
        roles = self.roles
        return bool((self.chosen or roles.matched or roles.sampling) and roles.prevalence and not roles.weight)

    @property
    def overruled(self) -> list[str]:
        """The signs that the user's answer went against."""
        roles = self.roles
        is_own_share = roles.prevalence == "" and not roles.weight
        signs = (
            is_own_share and self.chosen,
            not roles.matched and (is_own_share or roles.matched == "") and self._of_sets,
            not roles.weight and (is_own_share or roles.weight == "") and self._of_weights,
        )
        return [sign for sign in signs if sign]

    @property
    def open(self) -> dict[str, str]:
        """By column, the signs that the roles have not answered."""
        roles = self.roles
        if roles.weight or roles.prevalence == "":
            return {}
        signs = (
            (roles.outcome, roles.prevalence is None and self.chosen),
            (self.sets, roles.matched is None and self._of_sets),
            (next(iter(self.weights), None), roles.weight is None and self._of_weights),
        )
        return {name: sign for name, sign in signs if name and sign}

    @property
    def way(self) -> str | None:
        """The key in ``WAYS`` that the roles amount to. None while a sign is open."""
        roles = self.roles
        named = {"survey": roles.weight, "matched": roles.matched, "cases": roles.prevalence}
        return roles.sampling or next((way for way in named if named[way]), None if self.open else "everyone")

    def settings(self, way: str) -> dict[str, Any]:
        """The roles for one of the ``WAYS``, with the columns that were found, in place of those for another."""
        roles: dict[str, Any] = dict.fromkeys(("sampling", "prevalence", "matched", "weight", "cluster", "stratum"))
        if way == "everyone":
            return roles | {"prevalence": "" if self.chosen or self.sets or self.weights else None}
        if way == "survey":
            return roles | {"sampling": way, **self._survey(self.weights[0] if len(self.weights) == 1 else None)}
        roles |= {"sampling": way, "prevalence": self.roles.prevalence or None, "weight": "" if self.weights else None}
        return roles | {"matched": self.sets if way == "matched" else self.sets and ""}

    def _survey(self, weight: str | None) -> dict[str, str]:
        design = {"weight": weight, "cluster": self.cluster, "stratum": self.stratum}
        return {role: name for role, name in design.items() if name}

    @property
    def question(self) -> Clarification | None:
        """None once the roles answer it, or if nothing speaks against everyone who came."""
        roles = self.roles
        share = Answer("The share with the outcome where the model will be used", how="--prevalence P")
        if roles.sampling == "survey" and not roles.weight:
            return _asked(f"Which column holds the weights? {_WHICH_WEIGHTS}", Answer("This one", how="--weight COL"))
        if roles.sampling == "matched" and not roles.matched:
            return _asked("Which column numbers the matched sets?", Answer("This one", how="--matched COL"))
        if (roles.sampling or roles.matched) and roles.prevalence is None and not roles.weight:
            why = "The file's share of cases was chosen, so it cannot tell."
            return _asked(f"Of 100 patients where you will screen, how many have the outcome? {why}", share)
        if not self.open:
            return None
        sets = Answer.of("", matched=self.sets or "COL").option
        surveys = [Answer.of(f"A survey, with the weights in '{n}'", **self._survey(n)) for n in self.weights]
        answers = [
            Answer.of(WAYS["everyone"], prevalence=""),
            Answer(f"{WAYS['cases']}, with P as {share.label.lower()}", how=share.how),
            Answer(WAYS["matched"], how=f"{sets} {share.how}"),
            *(surveys or [Answer(WAYS["survey"], how="--weight COL")]),
        ]
        if roles.prevalence:
            answers[:2] = [Answer.of("Neither matched sets nor a survey", matched=roles.matched or "", weight="")]
        return _asked(f"{QUESTION} {' '.join(self.open.values())}", *answers, columns=tuple(self.open))


def _asked(sentence: str, *answers: Answer, columns: tuple[str, ...] = ()) -> Clarification:
    return Clarification("how-chosen", columns, sentence, answers)
