"""Recognise the headings of a discharge summary.

De-identification turns words of headings into `___`, so the patterns accept that too.
"""

import re
from enum import Enum, auto
from functools import lru_cache

EXAM = "Physical Exam"
MEDICATIONS = "Medications on Admission"
RESULTS = "Pertinent Results"
COURSE = "Brief Hospital Course"
PAST = "Past Medical History"
PRESENT_ILLNESS = "History of Present Illness"
_LONGEST_HEADING = 80
_MOST_WORDS = 6

_ADMISSION = (
    r"(?:(?:on|at|upon|from) )?(?:the )?(?:(?:time|day) of )?(?:admission|admit|arrival|presentation)"
)
_AN_EXAM = r"(?:physical exam(?:ination)?|exam(?:ination)?|physical|pe|pex)"
_TITLES = {
    "Allergies": r"(?:drug |medication )?allerg(?:y|ies)(?: (?:and )?(?:adverse drug reactions|adrs?))?",
    "Chief Complaint": r"(?:chief|presenting|___) complaints?|chief ___|cc",
    PRESENT_ILLNESS: r"(?:history|hx|___) of (?:the )?(?:present(?:ing)?|___) (?:illness|complaint|___)"
    r"|(?:history|___) present illness|present illness|hpi",
    PAST: r"(?:past|___) medical (?:history|hx|___)|past ___ history|medical history"
    r"|past medical (?:and )?surgical history|past history|pmhx?",
    "Social History": r"social (?:history|hx|___)|shx",
    "Family History": r"family (?:medical )?(?:history|hx|___)|fhx",
    EXAM: rf"physical exam(?:ination)?|physical ___|(?:admission|admitting|initial) {_AN_EXAM}"
    rf"|{_AN_EXAM} {_ADMISSION}",
    MEDICATIONS: rf"(?:medications?|meds) (?:{_ADMISSION}|prior to admission|on ___)|___ on admission"
    r"|(?:admission|pre ?admission) (?:medications?|meds)",
    RESULTS: r"(?:pertinent|___) results|pertinent ___",
    COURSE: r"(?:(?:brief|concise|___) )?(?:summary of )?(?:hospital|___) course(?: .*)?|brief hospital ___",
}
_HOME_MEDICATIONS = r"(?:home|outpatient) (?:medications?|meds)|(?:medications?|meds) at home"
_CLOSING = (
    r"(?:discharge|___) (?:medications?|meds|disposition|diagnos[ie]s|condition|instructions?)"
    r"|(?:medications?|meds|condition) (?:on|at|upon) discharge|follow ?up(?: instructions?)?"
    r"|(?:final|primary|principal|secondary) diagnos[ie]s|disposition|facility"
)
_HEADS_ANSWER = re.compile(
    r"\b(?:discharged?|d c|dc|course|results?|impression|assessment|plan|a p|procedures?|operations?"
    r"|operative|diagnos[ie]s|dx|transitional|issues|pathology|attending|addendum|summary|hospitalization"
    r"|post ?op|pod|recommendations?)\b"
)
_HARMLESS = re.compile(
    r"(?:(?:past|prior|other|additional) )*(?:surgical|oncologic(?:al)?|onc|cardiac|psychiatric|psych|ob|gyn"
    r"|ob gyn|obstetric|gynecologic|medical|substance use|treatment) (?:history|hx)|pshx?|review of systems"
    r"|ros|cardiac risk factors|(?:in the )?(?:ed|er|emergency department)(?: course| vitals| labs)?"
    r"|(?:initial |triage )?(?:vitals?|vital signs|vs)|gen(?:eral)?|heent|neck|cv|cardiac|cardiovascular"
    r"|heart|lungs?|pulm(?:onary)?|resp(?:iratory)?|chest|abd(?:omen|ominal)?|gi|gu|back|ext(?:remities)?"
    r"|msk|skin|neuro(?:logic(?:al)?)?(?: exam(?:ination)?)?|mental status|cranial nerves|motor|sensory"
    r"|sensation|reflexes|coordination|gait|pulses|tobacco|alcohol|etoh|drugs|mother|father|siblings"
)
_STUDIES = re.compile(
    r"(?:\w+ )?(?:labs?|laboratory|imaging|radiology|micro(?:biology)?|studies|data|ct|mri|cxr|ekg|ecg|echo)"
)
_LEAD_IN = re.compile(r"\b(?:for|were|was|with|given|showed|shows|revealed|received|includes?|follows)$")
_WORDS = re.compile(r"[a-z0-9]+|___")
_BLANK = re.compile(r"_{2,}")


class LineKind(Enum):
    TEXT = auto()
    UNKNOWN = auto()
    """Capitalised and followed by a colon, but on no list."""
    DOUBTFUL = auto()
    """Half like a heading: it has the capitals or the colon."""
    STUDIES = auto()
    """Heads test results, which a history may quote."""
    HEADS_ANSWER = auto()
    """Likely to head an answer."""
    CLOSING = auto()
    """One of the discharge sections."""
    HOME_MEDICATIONS = auto()
    BACK_TO_ADMISSION = auto()


_KNOWN_HEADINGS: dict[str, str | LineKind] = {
    **{pattern: title for title, pattern in _TITLES.items()},
    _CLOSING: LineKind.CLOSING,
    _HOME_MEDICATIONS: LineKind.HOME_MEDICATIONS,
    _ADMISSION + "(?: vitals| vital signs| vs)?": LineKind.BACK_TO_ADMISSION,
}
_KNOWN_HEADING = re.compile("|".join(f"({pattern})" for pattern in _KNOWN_HEADINGS))
_MEANINGS = list(_KNOWN_HEADINGS.values())


def split_heading(line: str) -> tuple[str, bool, str] | None:
    """What could be a heading, whether a colon ends it, and the rest of the line. None for running text."""
    head, colon, rest = line.partition(":")
    if " - " in head:
        before, _, after = line.partition(" - ")
        found = known_heading(before[:_LONGEST_HEADING], True)
        if isinstance(found, str) or found is LineKind.CLOSING:
            return before, True, after.strip()
    if len(head) > _LONGEST_HEADING:
        return None
    if not colon and (head.endswith((".", ",")) or len(head.split()) > _MOST_WORDS):
        return None
    return head, bool(colon), rest.strip()


@lru_cache(maxsize=8192)
def known_heading(head: str, has_colon: bool) -> str | LineKind | None:
    """The standard title of the section that `head` names, or the kind of another known heading."""
    name = _name(head)
    found = _KNOWN_HEADING.fullmatch(name)
    if not found or not found.lastindex or (not has_colon and name in ("cc", "pe")):  # A unit and a disease.
        return None
    meaning = _MEANINGS[found.lastindex - 1]
    return None if meaning is LineKind.BACK_TO_ADMISSION and not has_colon and head.islower() else meaning


@lru_cache(maxsize=8192)
def shape(head: str, has_colon: bool) -> LineKind:
    """How much like a heading `head` is, given that it is no known_heading."""
    if not (has_colon or head.isupper() or head.istitle()):
        return LineKind.TEXT
    name = _name(head)
    words = name.count(" ") + 1
    listed = not has_colon and (name[:1].isdigit() or head.lstrip().startswith("- "))
    if not name or listed or words > _MOST_WORDS + 4 or _HARMLESS.fullmatch(name):
        return LineKind.TEXT
    if _HEADS_ANSWER.search(name):
        return LineKind.HEADS_ANSWER
    if _STUDIES.fullmatch(name):
        return LineKind.STUDIES
    if _LEAD_IN.search(name):
        return LineKind.TEXT
    if not has_colon:
        return LineKind.DOUBTFUL if head.isupper() and words > 1 else LineKind.TEXT
    capitalised = all(word[0].isupper() for word in head.split() if len(word) > 3 and word[0].isalpha())
    return LineKind.UNKNOWN if capitalised and head[0].isupper() else LineKind.DOUBTFUL


def _name(head: str) -> str:
    return " ".join(_WORDS.findall((_BLANK.sub("___", head) if "__" in head else head).lower()))
