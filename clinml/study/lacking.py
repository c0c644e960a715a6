"""The candidates of a recipe that cannot be fitted here, for want of an extra."""

from dataclasses import dataclass

from clinml.base.errors import RecipeError, count, listing
from clinml.base.extras import Extra
from clinml.study.candidate import Candidate
from clinml.study.recipe import Recipe


@dataclass(frozen=True)
class Lacking:
    """``others`` is the number of candidates that can run."""

    labels: tuple[str, ...]
    extra: Extra
    others: int

    @property
    def sentence(self) -> str:
        rest = f", so only {count(self.others, 'candidate')} will run" if self.others else ""
        return f"{listing(self.labels)} cannot be trained here{rest}. {self.extra.advice}"


def lacking_extra(recipe: Recipe) -> Lacking | None:
    methods = [candidate.method("classifier") for candidate in recipe.expand().values()]
    lacking = [(method.label, extra) for method in methods if (extra := method.missing_extra)]
    if not lacking:
        return None
    labels, extras = zip(*lacking, strict=True)
    return Lacking(tuple(dict.fromkeys(labels)), extras[0], len(methods) - len(lacking))


def require_some_candidate(recipe: Recipe) -> None:
    if (lacking := lacking_extra(recipe)) and not lacking.others:
        raise RecipeError(lacking.sentence)


def require_extra(candidate: Candidate) -> None:
    """For a candidate of a saved study, which may have been trained where the extra was installed."""
    method = candidate.method("classifier")
    if extra := method.missing_extra:
        raise RecipeError(Lacking((method.label,), extra, 0).sentence)
