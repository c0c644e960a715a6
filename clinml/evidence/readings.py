"""One sentence on how to read each piece of evidence, by its key in results.json."""

HOW_TO_READ = {
    "performance": "Each figure comes from patients that the model had not seen, and has a 95% interval.",
    "confusion": "The tested patients by what they had and by how they screened at the threshold.",
    "per_thousand": "What 1,000 screenings would bring at this threshold and prevalence.",
    "curves": "The nearer the curve comes to the top left, the better the model tells the two groups apart.",
    "precision_recall": "Of those who screen positive, the share who have the outcome, as more of the cases are found.",
    "calibration": "Risks can be taken at face value where the curve and its band follow the diagonal.",
    "before_recalibration": "Resampling inflates the raw scores; recalibration brings them back to the true rate.",
    "decision_curve": (
        "The model is worth using at the thresholds where its line is above both 'everyone' and 'no one'."
    ),
    "risk_distribution": "The less the two groups overlap, the fewer mistakes any threshold makes.",
    "baselines": "If the interval of the difference includes 0, the simpler model may be just as good.",
    "subgroups": "Look for a group whose interval lies clearly below the others.",
    "sample_size": (
        "With fewer patients than Riley's minimum, expect a regression to overfit, and other models more so."
    ),
    "candidates": "Candidates are ranked on inner folds only; these figures are at each classifier's own cut.",
    "comparison": "Candidates whose mean ranks lie within the critical difference cannot be told apart.",
    "cohort": "Numbers are medians with quartiles; categories are counts with percentages.",
    "shift": "A shift beyond 0.25 standard deviations, or many more gaps, can explain a drop in performance.",
    "learning_curve": "If the curve is still rising at its end, more patients would give a better model.",
    "smallest_panel": (
        "Each split picks its tests from its own training rows, so the curve is an honest estimate; as a mean over the "
        "splits, it can differ a little from the headline AUC."
    ),
}
