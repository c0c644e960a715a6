"""Ready-made recipes: the default, two to print, and each published method with and without its comparison."""

from dataclasses import dataclass
from typing import Any

from clinml.base import RecipeError, suggest
from clinml.study.design.recipe import Recipe

DEFAULT = "auto"


@dataclass(frozen=True)
class Preset:
    label: str
    does: str
    recipe: Recipe
    paper: str = ""
    reported: str = ""
    departures: str = ""


PRESETS = {
    DEFAULT: Preset(
        "Automatic",
        "Recommended. Averages up to eight kinds of model, with every clinical ratio that your labs allow. It uses no "
        "resampling, and the fitted model holds no patient's row.",
        Recipe(name=DEFAULT, validation={"folds": 4}),  # with one candidate, they only calibrate and set the threshold
    ),
    "points": Preset(
        "Points score",
        "A card to add up by hand: at most 8 inputs, each in a few bands with whole points. The results show what it "
        "gives up beside Automatic.",
        Recipe(name="points", ratios="none", imputer="median", classifier="points"),
    ),
    "equation": Preset(
        "Equation",
        "A logistic regression that a paper can print, in the inputs' own units, with curves, odds ratios and a "
        "nomogram. The results show what it gives up beside Automatic.",
        Recipe(name="equation", ratios="none", imputer="median", classifier="equation"),
    ),
}


def _published(name: str, label: str, does: str, recipe: Recipe, rivals: list[dict[str, Any]], **texts: str) -> None:
    compared = texts.pop("compared")
    PRESETS[name] = Preset(label, does, recipe.changed(name=name), **texts)
    comparison = recipe.changed(name=f"{name}-comparison", candidates=[{}, *rivals])
    PRESETS[comparison.name] = Preset(f"{label}, with its comparison", f"{does} {compared}", comparison, **texts)


_published(
    "extra-trees-dementia",
    "Extra Trees for dementia",
    "Fills gaps from the 2 nearest patients, adds four clinical ratios, balances with K-Means SMOTE and fits Extra "
    "Trees. Learns from 70%, and tests on 30%.",
    Recipe(
        ratios="four",
        imputer="knn",
        resampler="kmeans_smote",
        classifier="extra_trees",
        validation={"scheme": "holdout", "folds": 10},
    ),
    [
        {
            "ratios": ["none", "four", "eight"],
            "resampler": ["none", "smote", "adasyn", "kmeans_smote"],
            "classifier": ["svm_rbf", "knn", "neural_network", "random_forest", "gradient_boosting", "extra_trees"],
        }
    ],
    compared="Compares 72 methods: three sets of ratios, four kinds of resampling and six classifiers.",
    paper="Improving Early Detection of Dementia: Extra Trees-Based Classification Model Using Inter-Relation-Based "
    "Features and K-Means Synthetic Minority Oversampling Technique",
    reported="AUC 0.995 and accuracy 0.965 on 14,763 private hospital records. The controls were heart-failure and "
    "valve patients, not the general population.",
    departures="The paper oversamples before it splits, so test rows have synthetic relatives in training. Here, only "
    "training rows are oversampled. eGFR follows the standard equations, not the misprinted ones. Grid search is off "
    "until you turn it on.",
)
_published(
    "feb-svm",
    "Feature extraction battery with SVM",
    "Reduces the inputs to nine extracted features, balances with ADASYN and fits an RBF SVM, tuned over C and gamma. "
    "Learns from 70%, and tests on 30%.",
    Recipe(
        ratios="none",
        imputer="knn",
        reducer="battery",
        resampler="adasyn",
        classifier="svm_rbf",
        tune=True,
        validation={"scheme": "holdout", "folds": 5},
    ),
    [
        {
            "reducer": ["battery", "none"],
            "classifier": [
                *("naive_bayes", "logistic_regression", "decision_tree", "random_forest", "knn", "adaboost"),
                *("svm_rbf", "svm_linear", "svm_polynomial", "svm_sigmoid"),
            ],
        }
    ],
    compared="Compares ten classifiers, each with and without the battery.",
    paper="Early Prediction of Dementia Using Feature Extraction Battery (FEB) and Optimized Support Vector Machine "
    "(SVM) for Classification",
    reported="Test accuracy 0.939, precision 0.918, recall 0.866 and MCC 0.499 on 726 people with 91 events (private).",
    departures="The paper imputes each class separately and fits the battery before it splits. A new patient has no "
    "class, so here both are fitted on training rows, and each new patient is placed into the fitted maps.",
)
_published(
    "feature-pair-ensemble",
    "Feature-pair ensemble",
    "Balances with SMOTE and random undersampling, then averages one random forest for each pair of the five most "
    "important features. Learns from 80%, and tests on 20%.",
    Recipe(
        ratios="none",
        imputer="median",
        resampler="smote_under",
        classifier="feature_pairs",
        validation={"scheme": "holdout", "test_share": 0.2, "folds": 5},
    ),
    [
        {"resampler": ["smote_enn", "smote_tomek"], "classifier": "random_forest"},
        {
            "resampler": "none",
            "classifier": [
                *("balanced_forest", "logistic_regression", "random_forest", "gradient_boosting", "svm_rbf", "knn"),
                *("neural_network", "deep_network", "rnn", "lstm", "wide_and_deep"),
            ],
        },
    ],
    compared="Compares a balanced random forest, SMOTE-ENN, SMOTE-Tomek, and ten classifiers without resampling.",
    paper="Feature-based ensemble modeling for addressing diabetes data imbalance using the SMOTE, RUS, and random "
    "forest methods: a prediction study",
    reported="AUC 0.923 and accuracy 0.876 on one split of scikit-learn's diabetes table, which is a sample here.",
    departures="The steps are the paper's. One split of 89 patients varies a lot with the seed, so expect another "
    "figure. The paper gives no architecture for its RNN, LSTM and wide-and-deep baselines. Here they are small, and "
    "stop early on a fifth of the training patients.",
)
_published(
    "smote-wenn",
    "SMOTE-WENN with Extra Trees",
    "Fills gaps with the median, balances and cleans with SMOTE-WENN, and fits Extra Trees. Tests on each of 5 parts.",
    Recipe(
        ratios="none",
        imputer="median",
        resampler="smote_wenn",
        classifier="extra_trees",
        validation={"scheme": "nested", "outer_folds": 5, "folds": 3},
    ),
    [{"classifier": ["svm_rbf", "decision_tree", "gradient_boosting"]}],
    compared="Compares an SVM, a decision tree and gradient boosting.",
    paper="A Novel & Effective Detection of Alzheimer's Disease using Extremely Randomized Trees Models",
    reported="AUC 0.99, accuracy 0.88, precision 0.93 and recall 0.85 on OASIS.",
    departures="The paper does not say how visits were split. Here a person's visits stay together, and a column that "
    "all but defines the label, such as CDR, is left out. Its distance equations are garbled; this reading was not "
    "checked against the full text of Guan et al. 2021.",
)
_published(
    "anova-emr",
    "ANOVA selection with SVM or forest",
    "Keeps the five highest ANOVA F-values, balances with SMOTE, and tunes an RBF SVM and a random forest on AUC. "
    "Tests on each of 10 parts.",
    Recipe(
        ratios="none",
        imputer="knn",
        reducer="anova",
        resampler="smote",
        classifier=["svm_rbf", "random_forest"],
        tune=True,
        validation={"scheme": "nested", "outer_folds": 10, "folds": 3},
        grids={
            "classifier": {
                "svm_rbf": {"C": [1, 10], "gamma": [0.01, 0.1]},
                "random_forest": {"min_samples_leaf": [3, 20]},
            }
        },
    ),
    [
        {
            "classifier": [
                "knn",
                "neural_network",
                "svm_linear",
                "naive_bayes",
                "qda",
                "lda",
                "adaboost",
                "gaussian_process",
            ]
        }
    ],
    compared="Compares eight more classifiers.",
    paper=(
        "Cognitive performance classification of older patients using machine learning and electronic medical records"
    ),
    reported="AUC 0.96 for dementia, 0.75 for MCI and 0.85 for both, against controls, on 283 patients (private).",
    departures="The paper oversamples before it splits. Here, selection and oversampling happen inside each fold. For "
    "its three contrasts, place the outcome's labels on the Data page.",
)


def preset(name: str = DEFAULT) -> Recipe:
    """The recipe of a preset.

    Examples
    --------
    >>> clinml.preset("extra-trees-dementia").classifier
    ('extra_trees',)
    """
    if name not in PRESETS:
        raise RecipeError(f"There is no preset '{name}'. {suggest(name, PRESETS)}")
    return PRESETS[name].recipe


def preset_name(recipe: Recipe) -> str | None:
    """The preset that a recipe started from. A changed one is named like 'auto, changed'."""
    name = recipe.name.partition(",")[0]
    return name if name in PRESETS else None


def recipe_label(recipe: Recipe) -> str:
    name = preset_name(recipe)
    return PRESETS[name].label + recipe.name.removeprefix(name) if name else recipe.name
