"""Tell a category over its decisions ("Antibiotics") from a decision over its explanation."""

import re

from runner.parsing.cues import looks_like
from runner.parsing.labels import is_bare_heading, is_class, role_of
from runner.parsing.phrases import core_phrase, phrase_head, split_label
from runner.parsing.series import split_names
from runner.parsing.stance import is_advice, is_explanation, is_sentence, opens_as_talk
from runner.parsing.written import find_codes
from runner.tasks import Task

SURE = 4.0
"""A leaning that no neighbour can overturn. Leanings above zero speak for a category."""
_PULL = 0.7
_PANEL = re.compile(
    r"\b(?:cbc|bmp|cmp|[av]bg|(?:basic|comprehensive) metabolic|blood (?:count|gas)|urinalysis)\b", re.I
)
_WIDE_NOUN = re.compile(r"[a-z]+[^isu]s|disease")
_NOT_PLURAL = ("diabetes", "ascites", "varices", "blood cultures", "urine cultures")
_ADJECTIVE = re.compile(r"[a-z]+(?:al|ary|ous|ar)", re.IGNORECASE)
_EFFECT = re.compile(r" [a-z]+(?:tion|ment|oval|der|ker|ing|ance|change|level)s?$")


def leaning(label: str, contents: list[str], task: Task) -> float:
    """How far the wording says that `label` is a category, and `contents` its decisions."""
    names = _names(contents, task)
    if not names or _PANEL.search(label):
        return -SURE
    typical = sum(_is_typical(name, task) or bool(find_codes(name, task)) for name in names)
    return _label_leaning(label, task) + (2 * typical + len(names)) / len(contents) - 1.5


def with_neighbours(leanings: list[float]) -> list[bool]:
    """Which of some sibling labels are categories. Writers keep one layout, so the others settle a doubt."""
    total, others = sum(leanings), max(1, len(leanings) - 1)
    return [own + _PULL * (total - own) / others > 0 for own in leanings]


def _label_leaning(label: str, task: Task) -> float:
    general = role_of(label, task) == "class"
    if looks_like(task, label):
        return -0.5 if general else -1.0 if _is_wide(label) else -2.5
    names_a_field = _ADJECTIVE.fullmatch(label) if task == "diagnoses" else looks_like("diagnoses", label)
    return 1.5 if general or names_a_field else 0.0


def _is_wide(label: str) -> bool:
    """Whether a label with a typical word could cover several decisions: "Biopsies", "Liver disease"."""
    words = [word for word in label.lower().split() if word not in ("and", "&")]
    if (
        not 0 < len(words) <= 2
        or " ".join(words).endswith(_NOT_PLURAL)
        or not _WIDE_NOUN.fullmatch(words[-1])
    ):
        return False
    return words[-1] != "disease" or is_class(words[0])


def introduces(label: str, rest: str, task: Task, *, among_categories: bool = False) -> bool:
    """Whether "label: rest" is a category with its decisions, and not a decision with its explanation."""
    names = _names([rest], task)
    if not names or (task == "labs" and is_sentence(names[0])):
        return False
    if opens_as_talk(label):
        return True
    if _PANEL.search(label):
        return False
    parts = split_names(names[0], task, listing=True)
    if task == "labs" and looks_like(task, label):
        return len(parts) > 1 and all(looks_like(task, part) for part in parts)
    typical = _is_typical(names[0], task)
    if role_of(label, task) == "class" and (typical or find_codes(names[0], task)):
        return True
    if looks_like(task, label):
        return False
    if typical and find_codes(names[0], task):
        return True  # A code belongs to the name beside it, so the label gives only its role.
    words = len(phrase_head(parts[0], task).split())
    if among_categories and words <= 3:
        return True
    if task == "diagnoses" or not typical:
        return False
    # A name that no hint knows is likelier than a label, unless clear names follow it.
    brief = words <= (2 if task == "prescriptions" else 1) and not _EFFECT.search(parts[0])
    return brief or looks_like("diagnoses", label) or sum(looks_like(task, part) for part in parts) > 1


def are_categories(lines: list[str], task: Task) -> bool:
    """Whether sibling lines are written as "category: decisions", so that a doubtful one is too."""
    pairs = [pair for line in lines if (pair := split_label(line))[1]]
    votes = 0
    for label, rest in pairs:
        role = role_of(label, task)
        if (role == "heading" and not re.search(r"\d", label)) or (
            role in ("class", "other") and introduces(label, rest, task)
        ):
            votes += 1
        elif role in ("class", "other") and (looks_like(task, label) or find_codes(label, task)):
            return False
    return votes > 0 and 3 * votes >= len(pairs)


def _names(contents: list[str], task: Task) -> list[str]:
    """The heads of those texts that are worded as names, and not as remarks."""
    heads = [head for text in contents if (head := split_label(text)[0]) and core_phrase(head, task)]
    return [
        head
        for head in heads
        if not (is_explanation(phrase_head(head, task)) or is_advice(head) or role_of(head, task) == "aside")
    ]


def _is_typical(name: str, task: Task) -> bool:
    return is_drug_order(name) if task == "prescriptions" else looks_like(task, phrase_head(name, task))


def is_drug_order(text: str) -> bool:
    """Whether `text` opens with a drug: a typical name, or any name with a dose."""
    phrase = core_phrase(text, "prescriptions")
    if not phrase or not text[0].isalpha() or is_class(phrase.split(",")[0]) or is_bare_heading(phrase):
        return looks_like("prescriptions", phrase or "") and text[:1].isdigit()
    return looks_like("prescriptions", text if len(phrase.split()) <= 2 else phrase)
