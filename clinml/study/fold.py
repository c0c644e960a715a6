"""Fitting within one fold. Each step is fitted once on the training rows, and shared by the candidates that use it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from clinml.base.arrays import Bools, Floats, Ints
from clinml.clinical.ratios import ratio_names
from clinml.data.follow_up import FollowUp
from clinml.data.inputs import Input
from clinml.data.target import Target
from clinml.methods import RESAMPLERS
from clinml.methods.adjustment import PROBES, MissingInputAdjustment, Probes
from clinml.methods.calibration import Calibrator
from clinml.methods.converters import to_plain
from clinml.methods.gaps import flagged_panels
from clinml.methods.habits import Disguised, disguise
from clinml.methods.pipeline import BLOCK_ROWS, Pipeline, classifier_scores, reduced_features
from clinml.methods.plain.records import Classifier
from clinml.methods.preparation import Encoder, Feature, Filler
from clinml.methods.registry import Method, Setting
from clinml.study.candidate import Candidate
from clinml.study.weights import balanced, inherited, repeated_rows

Cached = TypeVar("Cached")
_FEWEST_AFTER_RESAMPLING = 5  # of each class; with fewer left, the resampler has failed
_FEWEST_SAMPLED = 10  # of each class, so that a sample of a rare outcome still has cases


def _positions_among(rows: Floats, originals: Floats) -> Ints:
    """Where each row is among the originals, or -1. Equal rows are paired off in order, each original once."""

    def keys(table: Floats) -> pd.MultiIndex:
        hashes = pd.util.hash_pandas_object(pd.DataFrame(table), index=False)
        return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])

    return keys(originals).get_indexer(keys(rows))


@dataclass(frozen=True)
class Stage:
    """The state of a fold after a step. ``X`` and ``y`` are what the next step is trained on. ``real`` is the real
    training rows and ``test`` the held-out rows, both transformed. ``notes`` has every note up to here.

    ``fitted`` is what the step fitted. A reducer or classifier is an estimator there, and plain data in ``plain``.
    From the resampler on, ``X`` has only rows with an answer, and they have ``classes`` and perhaps ``weights``.
    """

    fitted: Any
    X: Floats
    y: Ints
    real: Floats
    test: Floats
    features: list[Feature]
    notes: tuple[str, ...] = ()
    plain: Any = None
    classes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    weights: Floats | None = None

    def take(self, rows: Ints | Bools) -> "Stage":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], classes=self.classes[rows], weights=weights)

    @property
    def synthetic(self) -> Bools:
        """Which rows of ``X`` the resampler made. A copy of a real row counts, from its second appearance."""
        return _positions_among(self.X, self.real) < 0


@dataclass(frozen=True)
class Untested:
    """Which of the habitual tests each held-out row lacks, and its scores if it lacked them all."""

    missing: Bools
    scores: Floats
    flagless: Floats | None

    def of_rows(self, rows: slice) -> "Untested":
        return Untested(self.missing[rows], self.scores[rows], None if self.flagless is None else self.flagless[rows])


class Fold:
    """Training rows, and held-out rows to score. It is never given a held-out outcome."""

    def __init__(
        self,
        inputs: tuple[Input, ...],
        X: Floats,
        target: Target,
        groups: Ints,
        test: Floats,
        seed: int,
        study_rows: int,
        probes: int = PROBES,
    ) -> None:
        self.inputs = inputs
        self.X = X
        self.target = target
        self.y = target.question.answers
        self.is_answered = target.question.has_answer
        self.groups = groups
        self.test = test
        self.seed = seed
        self.study_rows = study_rows
        self.probes = probes
        self._stages: dict[Any, Stage] = {}
        self._cache: dict[str, tuple[Any, Any]] = {}

    def _once(self, key: tuple[Any, ...], make: Callable[[], Stage]) -> Stage:
        """Keep one stage at each depth. Candidates arrive sorted by their steps, so none is needed again."""
        if key not in self._stages:
            self._stages = {known: stage for known, stage in self._stages.items() if len(known) < len(key)}
            self._stages[key] = make()
        return self._stages[key]

    def _latest(self, kind: str, key: Any, make: Callable[[], Cached]) -> Cached:
        """Keep the latest of each kind of thing that is made beside the stages."""
        if kind not in self._cache or self._cache[kind][0] != key:
            self._cache[kind] = (key, make())
        return self._cache[kind][1]

    def _setting(self, stage: Stage, notes: list[str]) -> Setting:
        blocks: dict[int, list[int]] = {}
        for position, feature in enumerate(stage.features):
            blocks.setdefault(feature.block, []).append(position)
        categories = tuple(tuple(positions) for block, positions in blocks.items() if block >= 0)
        minority = int(min(np.bincount(stage.classes if len(stage.classes) else stage.y, minlength=2)))
        return Setting(self.seed, self.study_rows, len(stage.y), minority, stage.X.shape[1], categories, notes.append)

    def _raw(self, candidate: Candidate) -> tuple[tuple[Input, ...], Floats, Floats]:
        if candidate.columns is None:
            return self.inputs, self.X, self.test
        columns = list(candidate.columns)
        return tuple(self.inputs[position] for position in columns), self.X[:, columns], self.test[:, columns]

    def disguised(self, candidate: Candidate) -> Disguised:
        inputs, X, _ = self._raw(candidate)
        return self._latest(
            "disguised",
            candidate.columns,
            lambda: disguise(X, self.y, self.groups, inputs, self.seed, self.is_answered),
        )

    def filled(self, candidate: Candidate) -> Stage:
        def make() -> Stage:
            inputs, _, test = self._raw(candidate)
            X = self.disguised(candidate).X
            notes: list[str] = []
            setting = self._setting(Stage(None, X, self.y, X, test, []), notes)
            imputer = candidate.method("imputer").factory(setting, **dict(candidate.imputer.parameters))
            with _noting(notes, candidate.method("imputer")):
                filler = Filler.fit(X, inputs, imputer, self.disguised(candidate).ignored)
                filled, test = filler.fill(X), filler.fill(test)
            return Stage(filler, filled, self.y, filled, test, [], tuple(notes))

        return self._once(steps_of(candidate)[:2], make)

    def encoded(self, candidate: Candidate) -> Stage:
        def make() -> Stage:
            inputs, _, raw_test = self._raw(candidate)
            raw = self.disguised(candidate).X
            before = self.filled(candidate)
            flagged = flagged_panels(np.isnan(raw), self.y) if candidate.method("imputer").adds_flags else []
            encoder = Encoder.fit(before.X, raw, inputs, ratio_names(candidate.ratios.name), flagged)
            X = encoder.encode(before.X, raw, for_training=True)
            test = encoder.encode(before.test, raw_test)
            return Stage(encoder, X, self.y, X, test, encoder.features, before.notes)

        return self._once(steps_of(candidate)[:3], make)

    def reduced(self, candidate: Candidate) -> Stage:
        def make() -> Stage:
            before = self.encoded(candidate)
            method = candidate.method("reducer")
            notes = list(before.notes)
            reducer = method.factory(self._setting(before, notes), **dict(candidate.reducer.parameters))
            if reducer is None:
                return replace(before, fitted=None)
            with _noting(notes, method):
                X = reducer.fit(before.X[self.is_answered], self.y[self.is_answered]).transform(before.X)
            plain = to_plain(reducer)
            features = reduced_features(before.features, plain)
            return Stage(reducer, X, self.y, X, plain.transform(before.test), features, tuple(notes), plain)

        return self._once(steps_of(candidate)[:4], make)

    def resampled(self, candidate: Candidate) -> Stage:
        method = candidate.method("resampler")
        parameters = dict(candidate.resampler.parameters)
        return self._once(steps_of(candidate)[:5], lambda: self._resample(self.answered(candidate), method, parameters))

    def answered(self, candidate: Candidate) -> Stage:
        """The rows that a resampler or an ordinary classifier can learn from."""
        stage = replace(self.reduced(candidate), classes=self.target.classes)
        question = self.target.question
        if not question.is_weighted:
            return stage
        return replace(stage, weights=question.weights / question.weights[self.is_answered].mean()).take(
            self.is_answered
        )

    def _resample(self, before: Stage, method: Method, parameters: dict[str, Any]) -> Stage:
        notes = list(before.notes)
        sample = self._at_most(before, method, notes)
        setting = self._setting(sample, notes)
        sampler = method.factory(setting, **parameters)
        if sampler is None:
            return before
        try:
            with _noting(notes, method):
                X, classes = sampler.fit_resample(sample.X, sample.classes)
            if min(np.bincount(classes, minlength=sample.classes.max() + 1)) < min(
                _FEWEST_AFTER_RESAMPLING, setting.minority
            ):
                raise RuntimeError("it removed nearly all of one class")
        except (ValueError, RuntimeError, OverflowError) as error:
            is_bad_hyperparameter = isinstance(error, TypeError) and setting.minority > 1
            if method.fallback is None or is_bad_hyperparameter:
                raise
            fallback = RESAMPLERS[method.fallback]
            note = f"{method.label} could not work on some folds, where {fallback.label} was used instead."
            return self._resample(replace(before, notes=(*before.notes, note)), fallback, {})
        flags = [position for block in setting.categories for position in block]
        X = np.array(X, float)
        X[:, flags] = X[:, flags].round()  # a synthetic row takes the categories of its nearer parent
        weights = None if sample.weights is None else inherited(X, classes, sample.X, sample.classes, sample.weights)
        return replace(
            before, X=X, y=self.target.answers_of(classes), classes=classes, weights=weights, notes=tuple(notes)
        )

    def _at_most(self, stage: Stage, method: Method, notes: list[str]) -> Stage:
        if method.most_rows is None or len(stage.y) <= method.most_rows:
            return stage
        notes.append(f"{method.label} used a random {method.most_rows:,} of the training rows.")
        return stage.take(sample_rows(stage.classes, method.most_rows, self.seed))

    def classified(self, candidate: Candidate) -> Stage:
        method = candidate.method("classifier")
        if method.is_printed:
            return self._printed(candidate)
        extras: dict[str, Any] = {}
        if self._fits_follow_up(candidate):
            before = sample = self.reduced(candidate)
            notes = list(before.notes)
            extras["follow_up"] = self.target
        else:
            before = self._weighed_for(candidate)
            notes = list(before.notes)
            sample = self._at_most(before, method, notes)
            if sample.weights is not None:
                extras["sample_weight"] = sample.weights
        setting = replace(self._setting(sample, notes), has_follow_up="follow_up" in extras)
        classifier = method.factory(setting, **dict(candidate.classifier.parameters))
        if method.needs_patients:
            extras["groups"], extras["synthetic"] = self.patients_of(sample)
        with _noting(notes, method):
            classifier.fit(sample.X, sample.y, **extras)
        return replace(before, fitted=classifier, plain=to_plain(classifier), notes=tuple(notes))

    def _printed(self, candidate: Candidate) -> Stage:
        """A patient's rows together weigh as one patient, on average, so that repeats do not weaken the shrinkage."""
        inputs, real, test = self._raw(candidate)
        disguised = self.disguised(candidate)
        X = disguised.X[self.is_answered]
        X[:, list(disguised.ignored)] = np.nan
        weights = self.target.question.weights[self.is_answered]
        weights = weights / weights.sum() * len(np.unique(self.groups[self.is_answered]))
        setting = Setting(self.seed, self.study_rows, len(X), inputs=inputs)
        model = candidate.method("classifier").factory(setting, **dict(candidate.classifier.parameters))
        model.fit(X, self.y[self.is_answered], weights)
        return Stage(model, real, self.y, real, test, [], plain=to_plain(model))

    def _fits_follow_up(self, candidate: Candidate) -> bool:
        method = candidate.method("classifier")
        if not (method.takes_follow_up and isinstance(self.target, FollowUp)):
            return False
        resampler = candidate.method("resampler")
        setting = self._setting(self.answered(candidate), [])
        changes_rows = resampler.weighs_classes or resampler.factory(setting) is not None
        if changes_rows and method.needs_follow_up:
            raise ValueError(
                f"{resampler.label} works on answers at the horizon, and {method.label} needs follow-up times"
            )
        return not changes_rows

    def _weighed_for(self, candidate: Candidate) -> Stage:
        """The resampled rows with their weights; or, for a classifier that takes none, with rows in their place."""
        from sklearn.utils.validation import has_fit_parameter

        method = candidate.method("classifier")
        resampler = candidate.method("resampler")
        stage = self.resampled(candidate)
        if stage.weights is None and not resampler.weighs_classes:
            return stage
        trial = method.factory(self._setting(stage, []), **dict(candidate.classifier.parameters))
        if has_fit_parameter(trial, "sample_weight"):
            return replace(stage, weights=balanced(stage.classes, stage.weights)) if resampler.weighs_classes else stage
        if resampler.weighs_classes:
            note = f"{method.label} takes no class weights, so rarer patients were repeated instead."
            stage = self._resample(
                replace(stage, notes=(*stage.notes, note)), RESAMPLERS[resampler.fallback or "none"], {}
            )
        if stage.weights is None:
            return stage
        note = f"{method.label} takes no weights, so patients were drawn in proportion to their censoring weights."
        return replace(stage.take(repeated_rows(stage.weights, self.seed)), weights=None, notes=(*stage.notes, note))

    def patients_of(self, stage: Stage) -> tuple[Ints, Bools]:
        """Each training row's patient, and which rows are synthetic. Those have the patient -1."""
        if stage.X is stage.real:
            return self.groups, np.zeros(len(self.groups), bool)
        origins = _positions_among(np.column_stack([stage.X, stage.y]), np.column_stack([stage.real, self.y]))
        synthetic = origins < 0
        return np.where(synthetic, -1, self.groups[origins]), synthetic

    def pipeline(self, candidate: Candidate, classified: Stage | None = None) -> Pipeline:
        classifier = (classified or self.classified(candidate)).plain
        pipeline = Pipeline(
            self.filled(candidate).fitted, self.encoded(candidate).fitted, self.reduced(candidate).plain, classifier
        )
        if candidate.method("classifier").is_printed:
            return pipeline
        adjustment = self._latest("adjustment", candidate, lambda: self._adjustment(candidate, pipeline))
        return replace(pipeline, adjustment=adjustment)

    def _adjustment(self, candidate: Candidate, pipeline: Pipeline) -> MissingInputAdjustment:
        """Try the pipeline on made-up patients, with the flags off: it is for what gaps hide, not for their cause.

        Candidates share the probes' features, so each pays only for its classifier's scores.
        """
        steps = steps_of(candidate)
        probes = self._latest("probes", steps[:1], lambda: self._probes(candidate))
        filled = self._latest("filled probes", steps[:2], lambda: pipeline.filler.fill(probes.rows))

        def transform() -> Floats:
            features = pipeline.encoder.without_flags().encode(filled, probes.rows)
            return features if pipeline.reducer is None else pipeline.reducer.transform(features)

        features = self._latest("probe features", steps[:4], transform)
        whole, gappy = np.split(finite_scores(pipeline.classifier, features), 2)
        # A score need not be log-odds, and the study's calibrator comes later, from all folds. This one only says on
        # what scale to average.
        scale = Calibrator.fit(whole, probes.y)
        return MissingInputAdjustment.fit(whole, gappy, probes.hidden, scale.intercept, scale.slope)

    def _probes(self, candidate: Candidate) -> Probes:
        disguised = self.disguised(candidate)
        probes = Probes.like(disguised.X, self.y, np.isnan(self._raw(candidate)[1]), self.probes, self.seed)
        probes.hidden[:, list(disguised.ignored)] = False
        return probes

    def test_scores(self, candidate: Candidate, classified: Stage) -> Floats:
        """What the pipeline would give the held-out rows, from the features that the candidates share."""
        scores = finite_scores(classified.plain, classified.test)
        test = self._raw(candidate)[2]
        return self.pipeline(candidate, classified).adjusted(scores, test) if np.isnan(test).any() else scores

    def flagless_scores(self, candidate: Candidate, classified: Stage) -> Floats | None:
        """The held-out rows' scores with the flags off, if there are flags."""
        if not self.encoded(candidate).fitted.flagged:
            return None
        return self.pipeline(candidate, classified).without_flags().scores(self._raw(candidate)[2])

    def untested(self, candidate: Candidate, classified: Stage) -> Untested | None:
        """The held-out rows without the tests that were ordered by habit, if the model uses any."""
        habits = list(self.disguised(candidate).habits)
        if not habits:
            return None
        test = self._raw(candidate)[2].copy()
        missing = np.isnan(test[:, habits])
        test[:, habits] = np.nan
        pipeline = self.pipeline(candidate, classified)
        flagless = pipeline.without_flags().scores(test) if pipeline.encoder.flagged else None
        return Untested(missing, pipeline.scores(test), flagless)


def steps_of(candidate: Candidate) -> tuple[Any, ...]:
    """A candidate's steps in the order of fitting. Candidates with a common beginning share those fits."""
    return (candidate.columns, candidate.imputer, candidate.ratios, candidate.reducer, candidate.resampler)


def finite_scores(classifier: Classifier, features: Floats) -> Floats:
    starts = range(0, len(features), BLOCK_ROWS)
    scores = np.concatenate([classifier_scores(classifier, features[start : start + BLOCK_ROWS]) for start in starts])
    if not np.isfinite(scores).all():
        raise ValueError("it gave scores that are not numbers")
    return scores


def sample_rows(y: Ints, most: int, seed: int) -> Ints:
    """At most ``most`` random rows, with the classes in their proportions, and with ten of each where there are."""
    random = np.random.default_rng(seed)
    classes = (random.permutation(np.flatnonzero(y == value)) for value in range(max(2, y.max() + 1)))
    return np.sort(np.concatenate([rows[: max(_FEWEST_SAMPLED, round(len(rows) * most / len(y)))] for rows in classes]))


@contextmanager
def _noting(notes: list[str], method: Method) -> Iterator[None]:
    """Turn a solver's failure to converge into a note. Methods that run for a set number of rounds never converge."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    if not method.fixed_rounds and any(warning.category.__name__ == "ConvergenceWarning" for warning in caught):
        notes.append(f"{method.label} reached its limit of iterations on some folds.")
