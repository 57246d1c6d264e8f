"""Read sentences: those that decline, that say nothing is needed, or that state decisions."""

import re
from functools import cache

from runner.parsing.entry import read_entry, read_series, sentences
from runner.parsing.items import Item
from runner.parsing.wording import any_of, has, is_sentence, is_typical, listed, words_of
from runner.parsing.written import find_codes
from runner.phrases.clauses import is_withdrawn
from runner.tasks import Task

_MAX_SENTENCES = 8


@cache
def _none(task: Task) -> re.Pattern[str]:
    thing, needed = f"(?:{any_of('noun', task)}|{any_of('thing')})", any_of("needed")
    return re.compile(
        rf"^\W*(?:none|nothing|nil|n/a|not applicable|no\W*$)(?![\w-]| of (?:this|the above)| by mouth)"
        rf"|^\W*no (?:[\w/-]+,? ){{0,4}}{thing}\b|\bno (?:[\w/-]+,? ){{0,6}}{thing}\b[^.]{{0,60}}\b{needed}"
        rf"|(?:\bnot|n['’]t|\bunlikely) (?:\w+ ){{0,2}}{any_of('need')} (?:any\b|(?:\w+ ){{0,2}}{thing})"
        rf"|\b{thing} (?:is|are) (?:not (?:\w+ )?{needed}|unnecessary)"
        rf"|\bno (?:need|indication) for (?:\w+ ){{0,2}}{thing}|\b(?:none|nothing)(?: \w+){{0,2}} {needed}"
        r"|(?:: |\bis )none\b"
    )


@cache
def _refusal() -> re.Pattern[str]:
    return re.compile(rf"\b(?:i|we)(?:['’]m| am| are)? (?:\w+ )?{any_of('unable')}|\b{any_of('declines')}\b")


@cache
def _lead(task: Task) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{any_of('states', task)}:? (?:(?:an?|the|also|likely|with) )*)+", re.I)


def says_none(text: str, task: Task) -> bool:
    """Whether `text` states that nothing is needed."""
    if listed("negative").isdisjoint(words_of(text)):
        return False
    parts = re.split(r"\. |, but ", text.lower())
    return any(_none(task).search(part) and not declines(part) for part in parts)


def declines(text: str) -> bool:
    return _refusal().search(text.lower()) is not None


def revises(line: str) -> bool:
    """Whether a line corrects what came before: "Correction: ...", but not "Correction of hammertoe"."""
    return re.split("[,:—.]", line.lower())[0].strip("* ") in listed("revises")


def read_prose(paragraphs: list[str], task: Task) -> list[Item]:
    """The decisions of a few sentences such as "I would order X and Y". None of them if any is in doubt."""
    said = list(dict.fromkeys(sentence for text in paragraphs for sentence in sentences(text)))
    items: list[Item] = []
    for sentence in said if len(said) <= _MAX_SENTENCES else ():
        if says_none(sentence, task):
            sentence = sentence.partition(", but ")[2]
        if declines(sentence) or is_withdrawn(sentence, task):
            continue
        lead = _lead(task).search(sentence)
        if lead and not {"no", "not", "t", "if"}.intersection(words_of(sentence[: lead.start()])[-4:]):
            found, left = (
                read_series(sentence[lead.end() :], task, announced=True) or (),
                sentence[: lead.start()],
            )
        else:
            found = read_entry(sentence, task, announced=True) or ()
            left = sentence.rpartition(found[-1].phrase or " ")[2] if found else ""
        doubtful = any(len(words_of(x.phrase or "")) > 13 or is_sentence(x.phrase or "") for x in found)
        if found and are_typical(found, task, 0.6) and not doubtful and not is_typical(left, task):
            items += found
        elif is_typical(sentence, task) or find_codes(sentence, task):
            return []
    return items


def are_typical(items: list[Item] | tuple[Item, ...], task: Task, share: float) -> bool:
    """Whether at least `share` of the items have a code or a typical name."""
    return sum(_is_typical(item, task) for item in items) >= share * len(items)


def _is_typical(item: Item, task: Task) -> bool:
    phrase = item.phrase or ""
    return bool(item.code) or is_typical(phrase, task) or (task == "prescriptions" and has("dose", phrase))
