"""Keep text as text in a spreadsheet, in Markdown and in LaTeX."""

import re

from runner.text import one_line, printable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_MARKDOWN = re.compile(r"[\\`*_\[\]|~$]|:(?=//)|(?<=www)\.|@")
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        # A bracket or a star that opens a row would be read as an option of the `\\` before it.
        **{mark: f"{{{mark}}}" for mark in "[]*`"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # Bands of a subgroup, which pdfLaTeX cannot set as text.
        "≤": r"$\leq$",
        "≥": r"$\geq$",
    }
)


def for_spreadsheet(text: str) -> str:
    """With an apostrophe in front if a spreadsheet would take it for a formula."""
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) else text


def for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text)).translate(_HTML)


def for_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_LATEX))
