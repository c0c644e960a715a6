"""A code and its label are one value."""

from collections.abc import Collection, Mapping

from clinml.data.labels import find_label, label_key


def counterpart(text: str, value_labels: Mapping[str, str]) -> str | None:
    """The code of a label, or the label of a code."""
    key = label_key(text)
    codes = (code for code, label in value_labels.items() if label_key(label) == key)
    labels = (label for code, label in value_labels.items() if label_key(code) == key)
    return next(codes, None) or next(labels, None)


def match_labelled(text: str, value_labels: Mapping[str, str], known: Collection[str]) -> str | None:
    """The known category for a code or a label: by the label, else by the very code. A labelled 1 need not mean yes."""
    label = value_labels.get(label_key(text), text)
    code = counterpart(label, value_labels)
    return find_label(label, known) or (code if code in known else None)


def trained_labels(texts: Collection[str], value_labels: Mapping[str, str]) -> dict[str, str]:
    """The training file's label for each bare code of a new file. A 0 that training lacked shows another coding."""
    if "0" in map(label_key, texts) and "0" not in value_labels:
        return {}
    return {text: value_labels[label_key(text)] for text in texts if label_key(text) in value_labels}
