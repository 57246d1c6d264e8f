"""Read the decisions that one line names."""

import re
from itertools import pairwise

from runner.parsing.cues import any_of, looks_like
from runner.parsing.grouping import introduces, is_drug_order
from runner.parsing.items import Item
from runner.parsing.labels import is_bare_heading, names_nothing, role_of
from runner.parsing.phrases import (
    QUALIFIER,
    SENTENCE_END,
    SEPARATOR,
    core_phrase,
    outside_brackets,
    phrase_head,
    split_label,
    without_foreign_code,
)
from runner.parsing.series import split_names, split_outside, stands_alone
from runner.parsing.stance import is_advice, is_explanation, is_sentence, is_withdrawn, opens_as_talk
from runner.parsing.written import Written, find_codes
from runner.tasks import Task

_MAX_NAME_WORDS = 30
_MAX_LABELS = 3
_SWITCH = re.compile(
    r"(?:switch|change|transition|convert|escalate|de-escalate)(?:e?d)?\b.{0,60}? (?:to|→|->) "
    r"|replace .{1,60}? (?:with|by) ",
    re.IGNORECASE,
)
_ORDER_VERB = any_of("start begin give use add continue order switch_to replace_with")
_NEXT_ORDER = re.compile(rf"(?:[,;.]| and| but| then| [-–—]) (?=(?:then )?{_ORDER_VERB} )", re.IGNORECASE)
_PURPOSE_FIRST = re.compile(r"(?:for|given|to) [^,:]{1,50}, ", re.IGNORECASE)
_JOINED = re.compile(r" ?(?:[,/+&;]|and|with|, and)? ?")
_CITING = any_of("""not no than instead_of or vs versus excludes?1? replaces if unless see consider
    alternatively otherwise without_evidence_of ruled_out hold stop avoid""")
_CITED = re.compile(rf"\b{_CITING}\b[^,;()]{{0,3}}(?:code |use )?\(?$", re.IGNORECASE)
_ITEM_BREAK = re.compile(r"[;|] ?|, (?:and )?|\. | and | \+ | / ")
_BRACKETED = re.compile(r"\(([^()]+)\),? ?")
_NO_DRUG = re.compile(r"allerg(?:ic|y) to |[#\d, ]*refills?\b", re.IGNORECASE)
_EXAMPLES = re.compile(
    r" ?(?:\(|,? (?=such as|e\.g|with |like ))(?:e\.g\.?,?|such as|i\.e\.?,?|with|like)? ?([^()]+)"
)


def read_line(text: str, task: Task, *, listing: bool = False, among_categories: bool = False) -> list[Item]:
    """The decisions in a list item or a plain line.

    `listing` says that commas are expected to part them, `among_categories` that a label is expected first.
    """
    for _ in range(_MAX_LABELS):
        label, rest = split_label(text)
        if not rest or find_codes(label, task):
            break
        if rest.lower().rstrip(".") in ("no", "none"):
            return []
        role = role_of(label, task)
        if role == "withdrawn":
            if not (order := _NEXT_ORDER.search(text)):
                return []
            text = text[order.end() :]
        elif role == "aside" and not looks_like(task, label):
            return []
        elif role == "heading" or introduces(label, rest, task, among_categories=among_categories):
            among_categories = False
            text, listing = (
                rest,
                listing or not re.search(r"(?:diagnosis|procedure|(?<!day )(?<!\d)\d+)$", label.lower()),
            )
        else:
            break
    if codes := find_codes(text, task):
        return _coded(text, codes, task)
    return _worded(without_foreign_code(text), task, listing=listing)


def _coded(text: str, codes: list[Written], task: Task) -> list[Item]:
    """Give each run of codes the words beside it: those after it if the line opens with a code."""
    runs: list[list[Written]] = []
    for code in codes:
        if runs and _JOINED.fullmatch(text, runs[-1][-1].end, code.start):
            runs[-1].append(code)
        elif not (runs and _CITED.search(text[max(0, code.start - 30) : code.start])):
            runs.append([code])
    code_first = core_phrase(text[: runs[0][0].start], task) is None or is_withdrawn(text[: runs[0][0].start])
    code_first = code_first and len(text[: runs[0][0].start].split()) <= 1
    masked = outside_brackets(text)
    cuts, kept = [0], runs[:1]
    for earlier, later in pairwise(runs):
        start, end = earlier[-1].end, later[0].start
        breaks = list(_ITEM_BREAK.finditer(masked, start, end))
        if code_first:
            if (
                (breaks and breaks[-1].end() == end)
                or masked.endswith(" with ", 0, end)
                or (
                    masked[end : end + 1] != "\0"
                    and text[end - 1] == " "
                    and SEPARATOR.match(text, later[-1].end)
                )
            ):
                cuts.append(end)
            else:
                continue
        else:
            strong = [found for found in breaks if found[0][0] in ";|"]
            cut = (strong or breaks)[0].end() if breaks else start
            if SEPARATOR.search(masked, start, cut + 2) and not strong:
                break  # The rest of the line explains the first item.
            cuts.append(cut)
        kept.append(later)
    items = []
    for run, (start, end) in zip(kept, pairwise([*cuts, len(text)]), strict=True):
        items += _beside(text[start : run[0].start], run, text[run[-1].end : end], task)
    return items


def _beside(before: str, run: list[Written], after: str, task: Task) -> list[Item]:
    before = re.sub(r"^[ ,;.]*(?:with |due to |secondary to |and )?", "", before)
    opened = outside_brackets(before).endswith(("\0", "(", "["))
    if opened and before.strip(" ([") == "":
        before = ""
    phrase = core_phrase(before, task)
    if phrase is None or is_bare_heading(phrase):
        title = after.lstrip(" -–—:|=>→,.)]").removesuffix(" and ").removesuffix(" with ")
        if is_withdrawn(title) or is_withdrawn(before):
            return []
        if (bracket := _BRACKETED.match(title)) and is_explanation(title[bracket.end() :]):
            title = bracket[1]
        phrase = (
            None
            if opens_as_talk(title) or title.startswith("as ")
            else core_phrase(without_foreign_code(title), task)
        )
    elif is_withdrawn(before + after):
        return []
    elif switch := _SWITCH.match(before):
        phrase = core_phrase(before[switch.end() :], task)
    elif not opened and QUALIFIER.match(after.lower().lstrip(", ")):
        phrase = core_phrase(before.rstrip() + after, task)
    return [Item(found.code, phrase) for found in run]


def _worded(text: str, task: Task, *, listing: bool) -> list[Item]:
    if purpose := _PURPOSE_FIRST.match(text):
        text = text[purpose.end() :]
    members = _BRACKETED.search(text) if task == "labs" else None
    if (
        members
        and members.start()
        and names_nothing(text[: members.start()])
        and looks_like(task, members[1])
    ):
        text, listing = f"{members[1]}, {text[members.end() :]}", True  # "Admission labs (CBC, BMP)".
    if (
        task == "labs"
        and listing
        and len(tests := re.split("[ /]", text)) > 3
        and all(map(_is_short_test, tests))
    ):
        return [Item(None, test) for test in tests]  # "CBC BMP LFTs INR", "Na/K/Cl/CO2".
    for mark in (" / ", " → ", " -> "):
        if text.count(mark) > 1 and (mark == " / " or all(looks_like(task, x) for x in text.split(mark))):
            text = text.replace(mark, "; ")
    old, arrow, new = text.replace("->", "→").partition("→")
    if arrow and task == "prescriptions" and is_drug_order(old) and stands_alone(new.strip(), task):
        text = new.strip()
    if switch := _SWITCH.match(text):
        text = text[switch.end() :]
    elif is_withdrawn(text) and (order := _NEXT_ORDER.search(text)):
        text = _SWITCH.sub("", text[order.end() :].replace("replace with ", ""), count=1)
    clauses = split_outside(text, re.compile(";"))
    explained = bool(split_label(clauses[0])[1])
    if len(clauses) > 1:
        if not listing:
            clauses[1:] = [] if explained else [part for part in clauses[1:] if stands_alone(part, task)]
        return [item for clause in clauses for item in _clause(clause, task, listing=False)]
    if listing and not explained and len(parts := split_outside(text, SENTENCE_END)) > 1:
        parts[1:] = [part for part in parts[1:] if stands_alone(part, task)]
        return [item for part in parts for item in _clause(part, task, listing=True)]
    return _clause(text, task, listing=listing)


def _is_short_test(word: str) -> bool:
    return word.isalnum() and (len(word) < 5 or word.islower()) and looks_like("labs", word)


def _clause(text: str, task: Task, *, listing: bool) -> list[Item]:
    head, rest = split_label(text)
    if not listing and (found := SENTENCE_END.search(outside_brackets(head))):
        head = head[: found.start()]
    names = split_names(head, task, listing=listing)
    if is_withdrawn(text if len(names) == 1 else f"{phrase_head(names[0], task)}: {rest}"):
        return []
    items: list[Item] = []
    for name in names:
        if is_withdrawn(name) or opens_as_talk(name):
            continue
        if is_advice(name) and not (
            task == "labs" and looks_like(task, name) and name.lower().startswith("monitor")
        ):
            continue
        items += [Item(None, phrase) for phrase in _phrases(name, task)]
    return items


def _is_kind(words: str, examples: str) -> bool:
    """Whether `words` name a kind of drug, as whatever stands before "such as" does."""
    if role_of(words, "prescriptions") in ("class", "heading"):
        return True
    return re.match(r"\W*(?:such as|e\.g|like )", examples) is not None and not re.search(
        r" (?:for|to) ", words
    )


def _phrases(name: str, task: Task) -> list[str]:
    if task == "prescriptions":
        if _NO_DRUG.match(name):
            return []
        examples = _EXAMPLES.search(name)
        if examples and _is_kind(name[: examples.start()], examples[0]) and looks_like(task, examples[1]):
            drugs = split_names(examples[1], task, listing=True)
            return [phrase for drug in drugs if (phrase := core_phrase(drug.split(" or ")[0], task))]
        name = name.split(" or ")[0]
    phrase = core_phrase(name, task)
    words = phrase.lower().split() if phrase else []
    if not phrase or len(words) > min(_MAX_NAME_WORDS, 2 * len(set(words))) or is_sentence(phrase):
        return []
    return [] if names_nothing(phrase) and not (phrase.isupper() and len(phrase) < 3) else [phrase]
