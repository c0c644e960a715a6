"""A ScreeningModel: all that is needed to screen a patient, without the training data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from clinml.base import Bools, DataError, Floats, Ints, listing
from clinml.base.findings import Finding
from clinml.clinical import ADULT_AGE, ANY_AGE
from clinml.data import Origin
from clinml.data.audit import conditions_of
from clinml.data.columns import Input, Profile, display_names
from clinml.data.outcome import Outcome, Question
from clinml.evidence import Source, study_results
from clinml.evidence.explanation import shortlist
from clinml.evidence.metrics import Assessment, Incidence, OverTime, Performance, Tested, Z
from clinml.methods import Calibrator, Pipeline, fit_logistic
from clinml.methods.fitted import Formula, IncidenceModel, Points
from clinml.methods.printable import Term, design_matrix, regression_terms
from clinml.screening.trace import Trace
from clinml.study import Study, fingerprint, in_population, once_for_each, target_of
from clinml.study.design import Recipe, Threshold

MOST_TERMS = 200  # the model file holds the square of this many numbers
_PENALTY = 0.25  # a prior standard deviation of 2 in log-odds, which only keeps the fit finite


@dataclass(frozen=True)
class Uncertainty:
    """A logistic regression on the model's training rows, which stands in for any model.

    Its standard error for a patient is the margin. The interval spans that margin around the model's log-odds and
    around its own, so it also widens where the two disagree.
    """

    terms: list[tuple[int, int | None, float, float]]
    coefficients: list[float]
    covariance: list[list[float]]

    @classmethod
    def fit(cls, inputs: Sequence[Input], X: Floats, question: Question, groups: Ints) -> "Uncertainty | None":
        terms = regression_terms(X, inputs)
        if len(terms) > MOST_TERMS:
            return None
        # Unequal weights, and a patient's repeated rows, are less evidence than their sum.
        weights = question.unshifted * question.unshifted.sum() / (question.unshifted**2).sum()
        weights = weights * len(np.unique(groups)) / len(groups)
        fitted = fit_logistic(design_matrix(X, terms), question.answers, 0, _PENALTY, None, 1e-6, weights)
        fitted.coefficients[0] += question.shift
        return cls([(*term,) for term in terms], fitted.coefficients.tolist(), fitted.covariance.tolist())

    def bounds(self, X: Floats, risks: Floats) -> Floats:
        """The lower end of each 95% interval, beside the upper end."""
        design = design_matrix(X, [Term(*term) for term in self.terms])
        margin = Z * np.sqrt(((design @ self.covariance) * design).sum(axis=1))
        centres = (logit(risks), design @ self.coefficients)
        return expit(np.column_stack([np.minimum(*centres) - margin, np.maximum(*centres) + margin]))


_STAND_INS = {"imputer": "median_flags", "reducer": "none", "classifier": "blend"}


def rowless_recipe(study: Study) -> Recipe:
    """The final model's steps, with a stand-in for each one that holds rows. It makes a new study, with its own
    figures."""
    candidate = study.candidate()
    swapped = {axis: name for axis, name in _STAND_INS.items() if candidate.method(axis).holds_rows}
    name = f"{study.recipe.name}, refitted to share"
    return study.recipe.changed(name=name, candidates=(), pick=None, **{**candidate.choices, **swapped})


DISCLAIMER = "A research and screening aid. It is not a diagnosis, and not a certified medical device."
LARGE_EFFECT = 0.05  # of gaps on a risk, from which the user is told


@dataclass(frozen=True)
class ClinicWords:
    """What the researcher has said for those who screen. None of it moves a risk, and each may be empty.

    Attributes
    ----------
    if_positive, if_negative
        What to do next.
    female
        The code for women, where sex is a number and training was not told.
    """

    if_positive: str = ""
    if_negative: str = ""
    female: str = ""

    @classmethod
    def among(cls, notes: Mapping[str, str]) -> "ClinicWords":
        """A study keeps them with its author's notes."""
        return cls(**{each.name: notes.get(each.name, "") for each in fields(cls)})

    def next_step(self, is_positive: bool) -> str:
        if is_positive:
            return self.if_positive or "Refer for further assessment."
        return self.if_negative or "No referral on this result. If there are symptoms or concerns, assess anyway."


@dataclass(frozen=True)
class ModelEvidence:
    """The figures from held-out patients that travel with a model, and the findings that limit them."""

    performance: Performance
    tested: Tested
    synthetic: bool
    findings: list[Finding]
    incidence: Incidence | None = None

    @classmethod
    def of(
        cls, assessment: Assessment, synthetic: bool, findings: Iterable[Finding], course: OverTime | None
    ) -> "ModelEvidence":
        limits = [replace(finding, rows=()) for finding in findings if finding.limits]
        incidence = course.incidence if course else None
        return cls(assessment.performance, assessment.tested, synthetic, limits, incidence)


@dataclass(frozen=True, eq=False)
class QuestionModel:
    """What answers one question. ``uncertainty`` gives a risk its interval, where the model has one."""

    label: str
    pipeline: Pipeline
    calibrator: Calibrator
    threshold: float
    threshold_rule: Threshold
    evidence: ModelEvidence
    uncertainty: Uncertainty | None = None

    def risks(self, matrix: Floats) -> Floats:
        return self.calibrator.risks(self.pipeline.scores(matrix))


@dataclass(frozen=True, eq=False)
class ScreeningModel:
    """A finished model, from ``screening_model`` or ``load_model``.

    Attributes
    ----------
    questions
        One for each question of the outcome. The risk, the threshold and the decision are those of the first.
    background
        Made-up patients, against whom one patient's risk is explained.
    row_holders
        The labels of the steps whose fitted form contains patients' rows.
    traces
        One for each set of patients that the model has met, so that none passes for an external test.
    source
        Set for a published formula. Its ``profiles`` and ``background`` are then assumed, and describe no patients.

    Examples
    --------
    >>> [each.name for each in model.inputs][:2]
    ['age', 'sex']
    """

    name: str
    outcome: Outcome
    questions: tuple[QuestionModel, ...]
    profiles: tuple[Profile, ...]
    background: Floats
    row_holders: tuple[str, ...]
    versions: dict[str, str]
    traces: tuple[Trace, ...] = ()
    origin: Origin | None = None
    words: ClinicWords = field(default_factory=ClinicWords)
    source: Source | None = None

    def asking(self, number: int) -> "ScreeningModel":
        """The model of one question alone, counted from 0."""
        return replace(self, outcome=self.outcome.asking(number), questions=(self.questions[number],))

    def with_words(self, **words: str | None) -> "ScreeningModel":
        """The same model, with some of its ClinicWords replaced. None leaves one as it is."""
        given = {name: text.strip() for name, text in words.items() if text is not None}
        codes = self.unnamed_sex.categories if self.unnamed_sex else ()
        if given.get("female") and given["female"] not in codes:
            known = f"The codes for sex are {listing(codes)}." if codes else "The model needs no code for women."
            raise DataError(f"'{given['female']}' cannot be the code for women. {known}")
        return replace(self, words=replace(self.words, **given))

    @property
    def label(self) -> str:
        return self.questions[0].label

    @property
    def pipeline(self) -> Pipeline:
        return self.questions[0].pipeline

    @property
    def calibrator(self) -> Calibrator:
        return self.questions[0].calibrator

    @property
    def threshold(self) -> float:
        return self.questions[0].threshold

    @property
    def threshold_rule(self) -> Threshold:
        return self.questions[0].threshold_rule

    @property
    def evidence(self) -> ModelEvidence:
        return self.questions[0].evidence

    @property
    def uncertainty(self) -> Uncertainty | None:
        return self.questions[0].uncertainty

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.pipeline.encoder.inputs

    @property
    def fingerprint(self) -> str:
        later = (fingerprint(each.pipeline, each.calibrator, each.threshold) for each in self.questions[1:])
        return fingerprint(self.pipeline, self.calibrator, self.threshold, *later)

    @cached_property
    def labels(self) -> list[str]:
        return display_names(self.inputs)

    @cached_property
    def used(self) -> list[int]:
        """The positions of the inputs that a patient is asked for: all, unless the model is a printed one."""
        return sorted({at for each in self.questions for at in each.pipeline.used})

    @cached_property
    def by_usefulness(self) -> list[int]:
        """``used``, by how far the risks of the made-up patients move when they swap their values of an input."""
        if self.source:  # in the paper's order
            return self.used
        tried = np.intersect1d(shortlist(self.pipeline, self.background, 0), self.used)
        rows = np.tile(self.background, (len(tried), 1, 1))
        for number, at in enumerate(tried):
            order = np.argsort(self.background[:, at], kind="stable")
            rows[number, order, at] = np.roll(self.background[order, at], len(order) // 2)
        risks = self.risks(rows.reshape(-1, len(self.inputs))).reshape(len(tried), -1)
        moves = dict(zip(tried.tolist(), np.abs(risks - self.risks(self.background)).mean(axis=1), strict=True))
        return sorted(self.used, key=lambda at: -moves.get(at, -1))

    @cached_property
    def worded_inputs(self) -> tuple[Input, ...]:
        """The inputs as they are shown: with the code for women, where that was given after training."""
        female = self.words.female
        return tuple(
            replace(each, female=female) if each.is_sex and not each.female and female in each.categories else each
            for each in self.inputs
        )

    @property
    def unnamed_sex(self) -> Input | None:
        """Sex, where training did not know what its codes stand for."""
        return next((each for each in self.used_inputs if each.is_sex and not each.female), None)

    @property
    def conditions(self) -> list[str]:
        """The row filters that every training patient met."""
        return conditions_of(self.origin) if self.origin else []

    @property
    def used_inputs(self) -> list[Input]:
        return [self.inputs[at] for at in self.used]

    @property
    def age_position(self) -> int | None:
        return next((at for at, each in enumerate(self.inputs) if each.lab and each.analyte == "age"), None)

    def judged_ages(self, at: int, ages: Floats) -> Floats:
        """The age by which each value of the input ``at`` is judged: the patient's own, where that is not NaN.
        Otherwise the patient may be a child if the model was trained on children. Other patients never count."""
        lab = self.inputs[at].lab
        if not (lab and lab.childhood):
            return ages
        if self.age_position is not None and self.profiles[self.age_position].low < ADULT_AGE:
            return np.nan_to_num(ages, nan=ANY_AGE)
        profile = self.profiles[at]
        has_small_values = profile.low < lab.possible[0] or min(profile.quantiles, default=np.inf) < lab.plausible[0]
        return np.full(len(ages), ANY_AGE) if has_small_values else ages

    def points(self, matrix: Floats) -> Floats | None:
        """Each row's total on the card, if the model is a points score. With stages, on the first card."""
        card = self.pipeline.classifier
        has_points = isinstance(card, Points) or (isinstance(card, Formula) and card.score and not self.is_score)
        return card.total(matrix) if has_points and isinstance(card, Points | Formula) else None

    @property
    def is_score(self) -> bool:
        """Whether it gives a score that is no risk. Whatever is called a risk or a threshold is then that score."""
        return self.calibrator.gives_score

    @property
    def is_tested(self) -> bool:
        return self.evidence.tested.rows > 0

    @property
    def required(self) -> list[int]:
        """The positions of the inputs without which a formula gives no result."""
        formula = self.pipeline.classifier
        return formula.required if isinstance(formula, Formula) else []

    @property
    def fewest_inputs(self) -> int:
        """With under a quarter of the inputs, a patient gets no risk."""
        return max(math.ceil(len(self.used) / 4), len(self.required))

    def can_score(self, matrix: Floats) -> Bools:
        has_enough = (~np.isnan(matrix[:, self.used])).sum(axis=1) >= self.fewest_inputs
        return has_enough & ~np.isnan(self.risks(matrix)) if self.source else has_enough

    def risks(self, matrix: Floats) -> Floats:
        """The probability of the outcome, for rows in the model's own units and codes."""
        return self.question_risks(matrix)[0] if self.outcome.chances_add_up else self.questions[0].risks(matrix)

    def question_risks(self, matrix: Floats) -> list[Floats]:
        return self.outcome.reconciled(each.risks(matrix) for each in self.questions)

    @property
    def has_curve(self) -> bool:
        """Whether it gives a risk at times before its horizon."""
        return self.evidence.incidence is not None and isinstance(self.pipeline.classifier, IncidenceModel)

    def course(self, matrix: Floats, risks: Floats, times: Floats) -> tuple[Floats, Floats]:
        """The risk, and the chance of the competing event, as rows by times. The last time is the horizon.

        The hazards give the shapes. The risk is scaled to end at the one that was tested, and the competing event
        keeps its share of the remaining chance.
        """
        assert isinstance(self.pipeline.classifier, IncidenceModel)
        event, competing = self.pipeline.classifier.incidence(self.pipeline.transform(matrix), times)
        last, risks = event[:, -1:], risks[:, None]
        shape = np.divide(event, last, out=np.tile(times / times[-1], (len(last), 1)), where=last > 0)
        competing = competing * (1 - risks) / np.maximum(1 - last, np.finfo(float).eps)
        return risks * shape, np.minimum(competing, 1 - risks)

    def effect_of_lacking(self, names: list[str]) -> float:
        """How far the mean risk of the made-up patients moves when these inputs are taken from them."""
        lacking = np.where([each.name in names for each in self.inputs], np.nan, self.background)
        return float(self.risks(lacking).mean() - self.risks(self.background).mean())

    def interval(self, matrix: Floats, risks: Floats) -> Floats | None:
        """The lower and the upper ends of these risks' 95% intervals, for the uncertainty of fitting."""
        return self.uncertainty.bounds(matrix, risks) if self.uncertainty else None


def _traces(study: Study) -> tuple[Trace, ...]:
    matrix = study.cohort.matrix
    split = study.final_split
    training = Trace.of("training", matrix[split.train])
    if not len(split.test):
        return (training,)
    return Trace.of("study", matrix), training, Trace.of("held-out", matrix[split.test])


def _uncertainty(study: Study) -> Uncertainty | None:
    cohort = study.cohort
    train = study.final_split.train
    is_used = np.isin(np.arange(len(cohort.inputs)), np.setdiff1d(study.pipeline.used, study.pipeline.filler.ignored))
    X = np.where(is_used, cohort.matrix[train], np.nan)
    question = in_population(target_of(cohort, train), study.recipe).question
    return Uncertainty.fit(cohort.inputs, X, question, cohort.groups[train])


def _question_model(study: Study) -> QuestionModel:
    results = study_results(study)
    return QuestionModel(
        label=study.labels[study.chosen],
        pipeline=study.pipeline,
        calibrator=study.final.calibrator,
        threshold=study.final.threshold,
        threshold_rule=study.threshold_rule,
        evidence=ModelEvidence.of(results, results.synthetic, results.findings, results.over_time),
        uncertainty=None if study.asked else _uncertainty(study),
    )


def screening_model(study: Study) -> ScreeningModel:
    """The study's final model, without its training data.

    Examples
    --------
    >>> clinml.screening_model(study).fingerprint == clinml.study_results(study).fingerprint
    True
    """
    return _screening_model(study)


@once_for_each
def _screening_model(study: Study) -> ScreeningModel:
    profiles, background = study.stand_ins()
    holders = [method for question in study.each_question for method in question.candidate().row_holders]
    return ScreeningModel(
        name=study.name,
        outcome=study.cohort.outcome,
        questions=tuple(map(_question_model, study.each_question)),
        profiles=profiles,
        background=background,
        row_holders=tuple(dict.fromkeys(method.label for method in holders)),
        versions=study.versions,
        traces=_traces(study),
        origin=study.cohort.origin and study.cohort.origin.for_model(),
        words=ClinicWords.among(study.author_notes),
    )
