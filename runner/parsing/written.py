"""Find the codes written in a line, and tell them from look-alikes by where they stand."""

import re
from dataclasses import dataclass
from functools import lru_cache

from runner.codes.forms import as_written, has_loinc_check_digit
from runner.parsing.wording import has, listed, words_of
from runner.tasks import Task


@dataclass(frozen=True, slots=True)
class Written:
    """A code and its span, which takes in a label such as "ICD-10:"."""

    code: str
    start: int
    end: int


_TOKEN = re.compile(
    r"(?<![\w.])(?=[a-z]{0,6}\d|[a-z]{5}zz\b)[a-z\d]++(?:\.[a-z\d]++|\.[-*])?+(?![\w%])", re.I
)
_IN_EVERY_CODE = re.compile(r"[\dzZ]")
_NUMBERED = re.compile(r"(?<![\w.-])\d++[-–]\d(?![\w%]|[-.]\d)")
_LABEL = re.compile(
    r"\b(?:(?:icd[- ]?10(?:[- ]?(?:cm|pcs))?|icd|pcs|loinc|atc)(?: codes?)?|codes?|coded as) ?[:#=]? ?$", re.I
)
_OPENS = re.compile(r"(?:^|[(\[:;,|=→—–/+&]|\s-|->|\band|\bor) ?$")
_CLOSES = re.compile(r" ?(?:$|[(\[)\]:;,|=→—–/+&]|-(?!\w)|\.(?: |$)|and\b|or\b)")
_RANGE = re.compile(r"[-–][A-Z]\d[\w.]*")
_WILDCARD = re.compile(r"\.[-*]$|\.x+$|(?<=\d)x+$")
# A number and its unit, perhaps run into a route or a device: "200MGIV", "16FR".
_QUANTITY = re.compile(r"[1-9]\d*(?:M[GCLME]|C[MC]|[FGLHDX]|ST|ND|RD|TH|UNIT)\w*")
_UNIT = re.compile(r" ?(?:mg|g|ml|hours?|h|days?|times|weeks?|sets?|mmol|x)\b", re.I)


@lru_cache(maxsize=1024)
def find_codes(text: str, task: Task) -> tuple[Written, ...]:
    """The codes in `text`, in order.

    >>> [found.code for found in find_codes("Vitamin B12 deficiency (e538), fall W19.XXXXA", "diagnoses")]
    ['E53.8', 'W19.XXXXA']
    """
    if not _IN_EVERY_CODE.search(text):
        return ()
    found: list[Written] = []
    resume = 0
    for token in (_NUMBERED if task == "labs" else _TOKEN).finditer(text):
        start, end = token.span()
        written = _WILDCARD.sub("", token[0]) if task == "diagnoses" else token[0].replace("–", "-")
        if task == "procedures" and len(written) == 7 and written[0] == "O":
            written = "0" + written[1:]  # The system has no letter O.
        if start < resume or not (code := as_written(task, written)):
            continue
        before, after = text[max(0, start - 28) : start], text[end : end + 24]
        if task == "diagnoses" and "." not in written and (span := _RANGE.match(after)):
            resume = end + span.end()  # A block of categories, or some vertebrae.
            continue
        if not after and before.endswith(("(", "[")) and len(code) < 7:
            continue  # Cut off.
        if label := _LABEL.search(before):
            found.append(Written(code, start - len(label[0]), end))
        elif _is_code(token[0].upper(), text, before, after, task):
            found.append(Written(code, start, end))
    return tuple(found)


def _is_code(token: str, text: str, before: str, after: str, task: Task) -> bool:
    opens, closes = _OPENS.search(before) is not None, _CLOSES.match(after) is not None
    if task == "labs":
        checked = token.isascii() and has_loinc_check_digit(token)
        if len(token) < 5:
            return checked and closes and not before
        return not before or (not _UNIT.match(after) and (opens or closes or checked))
    if task == "procedures":
        if token[0] in "0O":
            return "." not in token[:3] and (opens if token.isdigit() or len(token) < 7 else True)
        if _QUANTITY.fullmatch(token) and not (len(token) == 7 and token[3].isdigit()):
            return False
        if token.isdigit():
            return opens and closes and (len(token) == 7 or token.startswith("302"))
        return len(token) >= 7 or (opens and closes and token[0] in "3456BD" and not has("look-alike", token))
    if "." in token or (task == "prescriptions" and len(token) > 4):
        return True
    if token.lower() in listed("look-alike"):
        if token == "D50" and task == "diagnoses":
            return "iron" in text.lower() or (opens and closes)
        return task == "diagnoses" and opens and closes and not has("look-alike topic", text)
    if not token[2].isdigit() and not token[3:].isdigit() and not (opens and closes):
        return False  # "T2DM", "H1N1"
    if task == "diagnoses" and not token[2].isdigit() and token[2] not in "AB" and token[:2] != "QA":
        return False
    neighbours = words_of(before)[-1:] * (not opens) + words_of(after)[:1] * (not closes)
    placed = (opens or closes) if task == "diagnoses" else (not before or (opens and closes))
    return placed and listed("look-alike topic").isdisjoint(neighbours[: len(before)])
