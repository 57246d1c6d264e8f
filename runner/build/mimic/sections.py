"""Keep the sections of a discharge summary that are known at admission.

Text is kept only under a heading on the allow-list, and any heading that is not known to be harmless ends it.
"""

import re

from runner.build.mimic.headings import (
    COURSE,
    EXAM,
    MEDICATIONS,
    PAST,
    PRESENT_ILLNESS,
    RESULTS,
    LineKind,
    known_heading,
    shape,
    split_heading,
)

_VITALS = re.compile(r"\W*(?:vs|vitals?|vital signs)\b", re.I)
# "Discharge" is also a finding, as in "no nasal discharge", so in running text it needs its companions.
_LATER_EXAM = re.compile(
    r"\b(?:(?:on|at|upon|to|before|by|for|(?:day|time) of) (?:the )?(?:discharge|d/?c)|discharged"
    r"|(?:discharge|d/?c) (?:physical|exam\w*|pe|vitals?|vs|weight|wt|labs|day)"
    r"|post-? ?op(?:erative(?:ly)?)?|pod ?#? ?\d+|expired|deceased|pronounced|(?:time of|at) death|death exam"
    r"|(?:on|at|upon) transfer|(?:transfer|final) (?:physical )?exam)\b"
    r"|^\W*(?:discharge|d/?c)\b|discharge\s*:",
    re.I,
)
_RUN_IN = re.compile(
    r"\b(?:(?:brief )?hospital course|pertinent results|major surgical or invasive procedures?"
    r"|(?:discharge|final) (?:diagnos[ie]s|medications|disposition|condition|instructions))\s*:",
    re.I,
)
_RULE = "-=*~#+. "
_BLANK_LINES = re.compile(r"\n{3,}")


def admission_note(summary: str, *, paper: bool = False) -> str:
    """The allowed sections under their standard headings, or "" if there is none.

    `paper` keeps the results and the hospital course too, which give answers away.

    >>> admission_note("CC: cough\\nBrief Hospital Course:\\nPneumonia.")
    'Chief Complaint:\\ncough'
    """
    splitter = _Splitter(paper)
    for line in summary.splitlines():
        splitter.feed(line.rstrip())
    bodies = {title: "\n".join(lines).strip() for title, lines in splitter.kept.items()}
    note = "\n\n".join(f"{title}:\n{body}" for title, body in bodies.items() if body.strip("_.:\n "))
    return _BLANK_LINES.sub("\n\n", note)


class _Splitter:
    def __init__(self, paper: bool) -> None:
        self.kept: dict[str, list[str]] = {}
        self._paper = paper
        self._section: str | None = None
        self._keeping = False
        self._late = False  # Whether the results, the course or a discharge section have begun.
        self._after_gap = True
        self._has_vitals = False

    def feed(self, line: str) -> None:
        if line and (heading := split_heading(line)):
            head, has_colon, rest = heading
            kind = known_heading(head, has_colon)
            if kind is LineKind.HOME_MEDICATIONS and not self._late:
                kind = MEDICATIONS
            if isinstance(kind, str) and self._may_open(kind, head, rest):
                self._open(kind)
                if self._keeping and rest:
                    self._keep(rest)
                self._after_gap = False
                return
            if kind is LineKind.CLOSING:
                self._close()
            elif kind is LineKind.BACK_TO_ADMISSION and self._section == EXAM:
                self._keeping, self._has_vitals = True, False
            elif self._section not in (None, RESULTS, COURSE):
                kind = kind or shape(head, has_colon)
                if self._ends_section(kind, alone=not rest):
                    self._keeping = False
                    if kind is LineKind.STUDIES:  # "On admission" beneath it no longer means the exam.
                        self._section = None
        if self._keeping:
            self._keep(line)
        self._after_gap = not line.strip(_RULE)

    def _ends_section(self, kind: str | LineKind, *, alone: bool) -> bool:
        if kind is LineKind.STUDIES:
            return alone or self._section not in (PRESENT_ILLNESS, PAST)
        if kind is LineKind.UNKNOWN:  # An exam is made of lines such as "Left Hand: warm".
            return alone or (self._after_gap and self._section != EXAM)
        if kind is LineKind.DOUBTFUL:
            return alone and self._after_gap
        return isinstance(kind, str) or kind is LineKind.HEADS_ANSWER

    def _may_open(self, title: str, head: str, rest: str) -> bool:
        if title in (RESULTS, COURSE):
            return True
        if self._late:  # The course has its own "Allergies: ..." and exams, written with hindsight.
            in_its_place = title == MEDICATIONS and self._section is not None
            return title not in self.kept and (in_its_place or (title != EXAM and not rest))
        if title == EXAM and self._section == EXAM and not self._keeping:
            return "admi" in head.lower()  # A bare "Physical exam" under "On discharge" is the later one.
        return True

    def _open(self, title: str) -> None:
        gives_answers = title in (RESULTS, COURSE)
        self._section = title
        self._late |= gives_answers
        self._keeping = self._paper or not gives_answers
        if self._keeping:
            self.kept.setdefault(title, [])

    def _close(self) -> None:
        self._section, self._keeping, self._late = None, False, True

    def _keep(self, line: str) -> None:
        assert self._section is not None
        if self._section == EXAM:
            vitals = bool(_VITALS.match(line))
            # A second set of vital signs starts another exam, whose heading may have been blanked.
            if (vitals and self._has_vitals) or _LATER_EXAM.search(line):
                self._keeping = False
                return
            self._has_vitals |= vitals
        if ":" in line and self._section not in (RESULTS, COURSE) and (run_in := _RUN_IN.search(line)):
            self.kept[self._section].append(line[: run_in.start()].rstrip())
            self._close()
        elif not line or line.strip(_RULE):
            self.kept[self._section].append(line)
