"""Text on a page. Whatever came from a user or a file goes through here, and stays text."""

import html
import json
import re
from pathlib import Path

import streamlit as st

from clinml.reporting.charts import MODEL

# Only what Markdown would act on is escaped, because a screen reader reads a label's backslashes aloud.
_MARKUP = re.compile(r"[\\`*\[\]<>#$~|&]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|^\d+[.)]")


def literal(text: str) -> str:
    """Text for anything that renders Markdown.

    Escapes are not enough: links, emoji and arrows are found after Markdown is parsed, so an invisible joiner
    breaks those up.
    """
    text = re.sub(r"(:(?=\S)|@|www(?=\.)|[-<>~](?=[->=]))", "\\1\u2060", " ".join(text.split()), flags=re.IGNORECASE)
    return _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", text)


def answer(text: str, colour: str = MODEL) -> None:
    """The sentence that a page leads with."""
    st.html(f'<div class="answer" role="status" style="--tone: {colour}">{html.escape(text)}</div>')


def verdict(sentence: str, help: str | None = None) -> None:
    """The sentence that a view leads with."""
    if sentence:
        st.markdown(f"**{literal(sentence)}**", help=help and literal(help))


def say(*sentences: str) -> None:
    for sentence in sentences:
        st.markdown(literal(sentence))


def bullets(sentences: list[str]) -> str:
    return "\n".join(f"- {literal(sentence)}" for sentence in sentences)


def run_script(script: Path, **settings: str) -> None:
    """Run one of clinml's own scripts in the browser. It runs again whenever its ``settings`` change."""
    given = json.dumps(settings).replace("<", "\\u003c")
    with st.container(key=f"script-{script.stem}"):
        source = f"{{const settings = {given};\n{script.read_text(encoding='utf-8')}}}"
        st.html(f"<script>{source}</script>", unsafe_allow_javascript=True)
