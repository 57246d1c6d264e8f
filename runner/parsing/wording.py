"""What words hint at, where layout leaves it open: a name or a sentence, a decision or a heading.

The tables are no vocabulary. An entry of a list needs no hint to be an item.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Literal

from runner.codes.tables import alternatives, read_table
from runner.phrases.clauses import is_withdrawn
from runner.tasks import TASKS, Task

Role = Literal["heading", "class", "withdrawn", "aside", "secondary", "other"]
"""A `heading` is never an item, and a `class` ("Antibiotics") is one only if it has no members. Under an
`aside` stands commentary. A `secondary` section counts if there is no other. `other` may be a decision."""
Field = Literal["name", "description", "code", "detail", "status"]

_WORD = re.compile(r"[^\W_]+")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_CLAUSE_END = re.compile(
    r"[(\[;:,–—]| - | (?:if|since|because|when|which|that|who|given|unless|until|once|as) "
)
_FIELDS: tuple[Field, ...] = ("code", "status", "detail", "description", "name")


@cache
def _table() -> list[tuple[str, ...]]:
    return read_table(Path(__file__).with_name("wordings.tsv"))


@cache
def listed(kind: str, task: Task | None = None) -> frozenset[str]:
    """The wordings of one kind in `wordings.tsv`: those for every task, and those for `task`."""
    rows = (row for row in _table() if row[0] == kind and (row[1] == "all" or task in alternatives(row[1])))
    return frozenset(wording for row in rows for wording in alternatives(row[2]))


def any_of(kind: str, task: Task | None = None) -> str:
    """The same as a pattern, the longest first."""
    wordings = sorted(listed(kind, task), key=lambda wording: (-len(wording), wording))
    return "(?:" + ("|".join(map(re.escape, wordings)).replace("'", "['’]") or "(?!)") + ")"


@lru_cache(maxsize=4096)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.lower()))


def without_brackets(text: str) -> str:
    return _BRACKETS.sub("", text)


def opens_with(kind: str, text: str, task: Task | None = None) -> bool:
    """Whether the first one to three words are a wording of `kind`."""
    words, wordings = words_of(text), listed(kind, task)
    return not wordings.isdisjoint((*words[:1], " ".join(words[:2]), " ".join(words[:3])))


def has(kind: str, text: str, task: Task | None = None) -> bool:
    """Whether a word or a pair of words, or its singular, is a wording of `kind`."""
    return not listed(kind, task).isdisjoint(_runs(text))


@lru_cache(maxsize=1024)
def _runs(text: str) -> frozenset[str]:
    runs = [*words_of(text), *map(" ".join, pairwise(words_of(text)))]
    return frozenset([*runs, *(run[:-1] for run in runs if run[-1] == "s")])


@cache
def _affixes(task: Task) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return tuple(listed("beginning", task)), tuple(listed("ending", task))


@lru_cache(maxsize=8192)
def is_typical(text: str, task: Task) -> bool:
    """Whether some word is of a kind that the task's names have.

    >>> is_typical("oral cefalexin", "prescriptions"), is_typical("Pain control", "prescriptions")
    (True, False)
    """
    beginnings, endings = _affixes(task)
    return has("name", text, task) or any(
        word.startswith(beginnings)
        or word[1:].endswith(endings)
        or word[1:].removesuffix("s").endswith(endings)
        for word in words_of(text)
        if word not in listed("untypical") and word not in _general()
    )


def opens_with_name(text: str, task: Task) -> bool:
    """Whether a typical name stands in the first words, with no preposition before it."""
    opening = takewhile(lambda word: word not in listed("continues"), words_of(text)[:3])
    return is_typical(" ".join(opening), task)


def qualifies(text: str, task: Task) -> bool:
    """Whether the words only say more about a name: "left", "total", "40 mg IV"."""
    known = listed("qualifier", task), listed("detail", task), listed("specimen"), listed("dose")
    words = words_of(without_brackets(text))
    return all(word[0].isdigit() or any(word in kind for kind in known) for word in words) and not (
        len(words) == 1 and task == "labs" and words[0] in listed("dose")
    )


@lru_cache(maxsize=1024)
def is_sentence(text: str) -> bool:
    """Whether `text` is worded as a sentence, and not as a name."""
    return opens_as_talk(text) or text.endswith("?") or verb_at(text) is not None


def opens_as_talk(text: str) -> bool:
    return opens_with("talk", text) and not opens_with("not talk", text)


def verb_at(text: str) -> int | None:
    """Where the verb of the first clause begins."""
    if listed("verb").isdisjoint(words_of(text)):
        return None
    words = _WORD.finditer(_CLAUSE_END.split(_BRACKETS.sub(lambda found: " " * len(found[0]), text), 1)[0])
    return next((word.start() for word in words if word.start() and word[0] in listed("verb")), None)


@cache
def _general() -> frozenset[str]:
    return listed("general").union(listed("system"), *(listed("noun", task) for task in TASKS))


def _bare_words(label: str) -> list[str]:
    return [word for word in words_of(without_brackets(label)) if not word.isdigit()]


def is_general(text: str) -> bool:
    """Whether the words name no decision, nor even a class of them: "Other chronic conditions"."""
    return are_general(words_of(without_brackets(text)))


def are_general(words: Iterable[str]) -> bool:
    return all(word in _general() or word.isdigit() for word in words)


@lru_cache(maxsize=4096)
def role_of(label: str, task: Task) -> Role:
    """What a heading, or the label before a colon, says of the text under it.

    >>> [role_of(label, "labs") for label in ("Routine labs", "Liver tests", "Not needed", "Imaging", "CBC")]
    ['heading', 'class', 'withdrawn', 'aside', 'other']
    """
    words = _bare_words(label)
    if opens_with("purpose", label, task):
        return "heading"
    particular = " ".join(word for word in words if word not in _general())
    if any(is_withdrawn(text, task) for text in (label, " ".join(words), particular)):
        return "withdrawn"
    bare, own = " ".join(words), not listed("noun", task).isdisjoint(words)
    if opens_with("reason for stay", bare):
        return "heading"
    classes = listed("class")
    broad = all(word in _general() or word in classes or word[:-1] in classes for word in words)
    named = not broad and is_typical(bare, task)
    if bare in listed("aside label") or opens_with("aside", bare):
        return "aside"
    if has("secondary", bare, task) and not named:
        return "secondary"
    if has("aside", bare) and not named:
        return "heading" if own and has("joiner", bare) else "aside"
    if broad and not own and has("other task", bare, task):
        return "aside"
    if is_general(label) or (words[0] in listed("noun", task) and words[0].endswith("s") and not named):
        return "heading"
    grouping = words[-1] in listed("group") or words[-1].endswith(tuple(listed("group ending")))
    return "class" if broad or grouping else "other"


@lru_cache(maxsize=4096)
def field_of(key: str, task: Task) -> Field | None:
    """What a column, a JSON key or a label holds.

    >>> [field_of(key, "labs") for key in ("test_name", "LOINC code", "Specimen", "Expected result")]
    ['name', 'code', 'detail', None]
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key)
    words = {word for word in _bare_words(spaced) if word not in listed("key filler")}
    nouns = listed("noun", task)
    found = [field for field in _FIELDS if words & listed(f"{field} key", task)]
    if not words or words - nouns.union(*(listed(f"{field} key", task) for field in found)):
        return None
    if "code" in found and len(found) > 1:  # "Code description", but not "Code status".
        return "description" if found[1] in ("description", "name") else None
    return found[0] if found else "name"
