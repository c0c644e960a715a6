"""The nearest recipe whose fitted model holds no patient's row."""

from clinml.study.recipe import Recipe
from clinml.study.study import Study

_STAND_INS = {"imputer": "median_flags", "reducer": "none", "classifier": "blend"}


def rowless_recipe(study: Study) -> Recipe:
    """The final model's steps, with a stand-in for each one that holds rows. It makes a new study, with its own
    figures."""
    candidate = study.candidate()
    swapped = {axis: name for axis, name in _STAND_INS.items() if candidate.method(axis).holds_rows}
    name = f"{study.recipe.name}, refitted to share"
    return study.recipe.changed(name=name, candidates=(), pick=None, **{**candidate.choices, **swapped})
