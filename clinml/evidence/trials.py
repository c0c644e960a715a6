"""The AUC of a study's model when it is refitted with less, beside its AUC with everything."""

import numpy as np
import pandas as pd

from clinml.study.candidate import Candidate
from clinml.study.lacking import require_extra
from clinml.study.splits import Split
from clinml.study.study import Study
from clinml.study.tasks import Fits


def trial_auc(study: Study, fits: Fits, trials: list[tuple[Split, Candidate]]) -> float:
    for split, candidate in trials:
        if fits[split, candidate].error:
            require_extra(candidate)
    areas = [
        study.cohort.target.take(split.test).question.auc(fits[split, candidate].scores)
        for split, candidate in trials
        if not fits[split, candidate].error
    ]
    return float(pd.Series(areas).mean())


def full_auc(study: Study) -> float:
    """The mean over the outer splits, like the figures that it is set beside."""
    sides = {number: study.scores.held_out(number) for number in study.scores.outer}
    areas = [side.question.auc(side[study.selections[number].candidate]) for number, side in sides.items()]
    return float(np.nanmean(areas))
