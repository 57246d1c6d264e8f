"""Settle the items that were found: each decision once, and no cut-off fragment."""

from runner.parsing.cues import looks_like
from runner.parsing.items import Item, Parsed
from runner.tasks import Task

MAX_ITEMS = 200


def as_list(items: list[Item], answer: str, task: Task, *, cut_off: bool) -> Parsed:
    """The result for `items`, which were read from `answer` in this order."""
    if len(items) > 1 and _is_fragment(items, answer, task, cut_off=cut_off):
        items = items[:-1]
    return Parsed("list", distinct(items))


def _is_fragment(items: list[Item], answer: str, task: Task, *, cut_off: bool) -> bool:
    """Whether the text ends inside its last item, too early to tell what that is."""
    *earlier, last = items
    written = last.phrase or last.code or ""
    if not answer[-300:].rstrip(" .").upper().replace(".", "").endswith(written.upper().replace(".", "")):
        return False
    looping = len(set(earlier[-6:])) < len(earlier[-6:])
    if looping and any(
        (text or "").startswith(written) for item in earlier for text in (item.code, item.phrase)
    ):
        return not (last.code and last.phrase)
    if last.code:
        if last.phrase or task == "labs":
            return False
        if task == "diagnoses":
            titled = all(item.phrase for item in earlier)
            return len(last.code) == 3 and titled and (cut_off or answer.endswith("."))
        shortest = all(len(item.code or "") > len(last.code) for item in earlier)
        return shortest and (cut_off or task == "procedures")
    opened = answer[-len(written) - 2 :].startswith("**")
    if " " in written or (looks_like(task, written) and not (opened and len(written) < 7)):
        return False
    if all(item.code for item in earlier) and (len(earlier) > 2 or cut_off):
        return len(written) < 8 or cut_off
    spelled_out = len(earlier) > 1 and all(
        len(x.phrase or "") > 4 or str(x.phrase).isupper() for x in earlier
    )
    return opened or cut_off or (len(written) <= (3 if written[1:].islower() else 1) and spelled_out)


def distinct(items: list[Item]) -> tuple[Item, ...]:
    """Each decision once, where it first appears, with the code or the words that a repeat adds."""
    kept: list[Item] = []
    by_code: dict[str, int] = {}
    by_phrase: dict[str, int] = {}
    for item in items:
        phrase = item.phrase.lower() if item.phrase else None
        index = by_code.get(item.code) if item.code else None
        if index is None and phrase in by_phrase and not (item.code and kept[by_phrase[phrase]].code):
            index = by_phrase[phrase]
        if index is None:
            if len(kept) == MAX_ITEMS:
                break
            index = len(kept)
            kept.append(item)
        else:
            kept[index] = Item(kept[index].code or item.code, kept[index].phrase or item.phrase)
        if item.code:
            by_code[item.code] = index
        if phrase:
            by_phrase.setdefault(phrase, index)
    return tuple(kept)
