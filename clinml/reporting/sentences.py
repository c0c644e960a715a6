"""The results in plain words. Pages, reports and the command line all print these."""

from clinml.base.errors import count, listing
from clinml.base.findings import without_rows
from clinml.evidence.results import Results
from clinml.reporting.exhibit import Number, risk_text


def estimate(results: Results, name: str, style: str = ".2f") -> str:
    number = Number.of(results["performance"][name], style)
    return f"{number.point} (95% interval {number.span})"


def headline(results: Results) -> str:
    if not results["better_than_chance"]:
        return f"This model has not been shown to do better than chance: its AUC is {estimate(results, 'auc')}."
    found, cleared = (round(100 * results["performance"][name]["value"]) for name in ("sensitivity", "specificity"))
    return f"Finds {found} of 100 cases, and refers {100 - cleared} of 100 people who don't have it."


def discrimination(results: Results) -> str:
    return (
        f"The AUC is {estimate(results, 'auc')}: of two patients, one with the outcome and one without, the model "
        f"ranks the right one higher {results['performance']['auc']['value']:.0%} of the time. Chance is 50%."
    )


def threshold(results: Results) -> str:
    rule = results["threshold_rule"]
    how = f"This is {rule['text']}" if rule["rule"] == "risk" else f"It was set on training patients for {rule['text']}"
    picked = ", and was picked after seeing held-out figures" if rule["picked"] else ""
    return f"A risk of {risk_text(results['threshold'])} or more screens positive. {how}{picked}."


def at_threshold(results: Results) -> str:
    sensitivity, specificity, ppv = (estimate(results, name, ".0%") for name in ("sensitivity", "specificity", "ppv"))
    return f"Sensitivity is {sensitivity} and specificity {specificity}. Of those referred, {ppv} have the outcome."


def baselines(results: Results) -> list[str]:
    sentences = []
    for baseline in results.get("baselines", []):
        difference = baseline["difference"]
        verdict = "better" if difference["low"] > 0 else "worse" if difference["high"] < 0 else "not clearly different"
        number = Number.of(difference, "+.3f")
        sentences.append(
            f"{baseline['label']}: AUC {baseline['auc']['value']:.2f}. The model is {verdict} "
            f"(difference {number.point}, {number.span})."
            + " The simpler model may serve you better."
            * (verdict == "worse")
        )
    return sentences


def gaps(results: Results) -> list[str]:
    """What the model takes from which tests were done, and the habitual tests that it takes nothing from."""
    sentences = []
    if flags := results.get("flags"):
        number = Number.of(flags["difference"], "+.3f")
        sentences.append(
            f"Without knowing which tests were skipped, the AUC is {flags['auc_without']['value']:.2f}: knowing it "
            f"adds {number.point} ({number.span}), which may not hold where tests are ordered differently."
        )
    if ignored := results.get("ignored_inputs"):
        names = listing(f"'{name}'" for name in ignored)
        sentences.append(
            f"The model gives no weight to {names}: among those who were tested, the results added nothing clear."
        )
    return sentences


def patients(results: Results) -> str:
    who = count(results["patients"], "synthetic patient" if results["synthetic"] else "patient")
    has_visits = results["patients"] < results["rows"]
    share = f"{results['events']:,} ({results['events'] / results['rows']:.0%})"
    if has_visits:
        return f"{results['rows']:,} rows from {who} in {results['source']}; {share} of the rows have the outcome."
    return f"{who} in {results['source']}; {share} have the outcome."


def question(results: Results) -> str:
    return f"How well can {count(len(results['inputs']), 'input')} tell who has the outcome ({results['outcome']})?"


def testing(results: Results) -> str:
    if results["kind"] == "validation":
        return (
            "The model was applied, unchanged, to these patients. Its AUC in development was "
            f"{results['development']['auc']['value']:.2f}."
        )
    validation = results["validation"]
    if validation["scheme"] == "holdout":
        return f"The figures come from {count(results['tested']['rows'], 'held-out row')} that the model never saw."
    parts = f"each value of '{validation['by']}'" if validation["by"] else f"each of {validation['splits']} folds"
    return f"The whole method was tested on {parts} in turn; the final model was then fitted on everyone."


def summary(results: Results) -> list[str]:
    """What follows the headline."""
    return [
        discrimination(results),
        f"{threshold(results)} {at_threshold(results)}",
        *baselines(results),
        *gaps(results),
        testing(results),
    ]


def limits(results: Results) -> list[str]:
    return [without_rows(finding["message"]) for finding in results["findings"] if finding["limits"]]


def sample_size(size: Results) -> str:
    verdict = "enough" if size["available"] >= size["needed"] else "fewer than that, so risks may be unstable"
    return (
        f"Riley's rule asks for {size['needed']:,} patients, given {count(size['parameters'], 'parameter')} and an "
        f"assumed AUC of {size['assumed_auc']:.2f}. The model is fitted on {size['available']:,}, which is {verdict}."
    )


def comparison(results: Results) -> str:
    tests = results["comparison"]["delong"]
    winner = next(row["label"] for row in results["candidates"] if row["name"] == results["comparison"]["winner"])
    clear = [test["value"] for test in tests if test["p_holm"] < 0.05]
    if not clear:
        return f"{winner} won on the inner folds, but the held-out data cannot tell it apart from any other candidate."
    ahead, behind = sum(value > 0 for value in clear), sum(value < 0 for value in clear)
    parts = [
        f"is clearly ahead of {ahead}" if ahead else "",
        f"is clearly behind {behind}" if behind else "",
        f"cannot be told apart from {len(tests) - len(clear)}" if len(clear) < len(tests) else "",
    ]
    verdict = " and ".join(filter(None, parts))
    return f"{winner} won on the inner folds. Against {count(len(tests), 'other')} on held-out data, it {verdict}."
