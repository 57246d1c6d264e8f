"""Reduce the many ways of writing a procedure's words to one."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from runner.codes.tables import alternatives, read_table
from runner.matching.words import FILLERS, words

TABLES = Path(__file__).with_name("tables")
SIDES = frozenset({"right", "left", "bilateral"})
_GLUE = FILLERS | {
    "with",
    "into",
    "from",
    "or",
    "via",
    "using",
    "approach",
    "procedure",
    "operation",
    "surgery",
}
_ENDINGS = (("scopic", "scopy"), ("scopically", "scopy"), ("graphy", "gram"), ("graphic", "gram"))
_SPINE = {"c": "cervical", "t": "thoracic", "l": "lumbar"}
_DURATION = re.compile(
    r"(?:\bfor )?(?:(<|less than|under)|(>|(?:more|greater|longer) than|over))? ?(?:\d{1,3} ?(?:-|–|to) ?)?"
    r"\b(\d{1,3}) ?(?:consecutive )?(?:(days?)|hours?|hrs?|h)\b"
)
_SHORTHAND = (
    (re.compile(r"&"), " and "),
    (re.compile(r"\bw/(?!o)"), " with "),
    (re.compile(r"\b[x×] ?(\d)\b|×(\d)|\b(\d)[xv]\b"), r" \1\2\3 "),
    (re.compile(r"\b(cabg|des)x(\d)\b"), r"\1 \2"),
    (re.compile(r"\bl5 ?[-–/]? ?s1\b"), "lumbosacral"),
)
_LEVEL = re.compile(r"\b([ctl])\d{1,2}(?: ?[-–/] ?[ctls]?\d{1,2})?\b")


def spell_out(text: str) -> str:
    """Lower-case text with signs, counts, spinal levels and times on a ventilator put as titles put them."""
    text = text.lower()
    for shorthand, longhand in _SHORTHAND:
        text = shorthand.sub(longhand, text)
    if re.search("vent|pap", text):
        text = _DURATION.sub(_hours, text)
    return _LEVEL.sub(lambda level: _SPINE[level[1]], text)


def _hours(duration: re.Match[str]) -> str:
    below, above, number, days = duration.groups()
    hours = int(number) * (24 if days else 1) - bool(below) + bool(above)
    return " less than 24 " if hours < 24 else " 24 96 " if hours <= 96 else " greater than 96 "


def stems(text: str) -> list[str]:
    """Folded, singular words, with "laparoscopic" as "laparoscopy" and "angiography" as "angiogram"."""
    return [_stem(word) for word in words(text)]


def _stem(word: str) -> str:
    for ending, usual in _ENDINGS:
        if word.endswith(ending):
            return word.removesuffix(ending) + usual
    return word


def reword(written: list[str]) -> list[str]:
    """Stems with each run that tables/wording.tsv lists replaced, longest first."""
    runs, longest = _runs()
    read: list[str] = []
    at = 0
    while at < len(written):
        for length in range(longest.get(written[at], 0), 0, -1):
            if (run := tuple(written[at : at + length])) in runs:
                read += runs[run]
                at += len(run)
                break
        else:
            read.append(written[at])
            at += 1
    return read


def content(read: Iterable[str]) -> list[str]:
    return [word for word in read if word not in _GLUE]


def terms(text: str) -> frozenset[str]:
    """The words by which a name or title is compared with a phrase."""
    return frozenset(content(reword(stems(text))))


def rewritten_words() -> set[str]:
    return {word for run in _runs()[0] for word in run}


@cache
def _runs() -> tuple[dict[tuple[str, ...], list[str]], dict[str, int]]:
    """What each run is read as, and the length of the longest run that begins with each word."""
    runs = {
        tuple(stems(run)): stems(read)
        for written, read in read_table(TABLES / "wording.tsv")
        for run in alternatives(written)
    }
    return runs, {run[0]: len(run) for run in sorted(runs, key=len)}
