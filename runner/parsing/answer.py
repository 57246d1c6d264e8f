"""From a reply's text to its outcome and items."""

from runner.parsing.items import Parsed
from runner.parsing.reasoning import split_reasoning
from runner.parsing.shortcut import read_plain
from runner.parsing.tally import as_list
from runner.tasks import Task

VERSION = "4"
"""Changes whenever some answer could be read differently."""
MAX_CHARS = 50_000
"""How much of an answer is read, once its reasoning is set aside."""


def parse(text: str, task: Task, *, cut_off: bool = False) -> Parsed:
    """Read a reply. Pure, linear in the length of `text`, and never raises.

    `cut_off` says that the reply hit its output cap, which makes a short last item more suspect.

    >>> parse("1. **Sepsis** (A41.9)\\n2. Pneumonia - ruled out", "diagnoses")
    Parsed(outcome='list', items=(Item(code='A41.9', phrase='Sepsis'),))
    """
    answer, unclosed = split_reasoning(text)
    answer = answer.lstrip()
    if len(answer) > MAX_CHARS:
        answer, cut_off = answer[:MAX_CHARS], True
    if items := read_plain(answer, task):
        return as_list(items, answer, task, cut_off=cut_off)

    from runner.parsing import flat, reader  # Compiling their patterns takes as long as hundreds of answers.

    if items := flat.read_flat(answer, task):
        return as_list(items, answer, task, cut_off=cut_off)
    answer = answer or reader.answer_within(unclosed[-MAX_CHARS:], cut_off=cut_off)
    return reader.read_in_full(answer, task, cut_off=cut_off)
