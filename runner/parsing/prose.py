"""Read decisions from sentences that plainly name them: "I would order a CBC, a BMP and a lactate"."""

import re

from runner.parsing.cues import any_of, looks_like
from runner.parsing.items import Item
from runner.parsing.labels import is_bare_heading
from runner.parsing.lines import read_line
from runner.parsing.phrases import SENTENCE_END, core_phrase, outside_brackets
from runner.parsing.series import split_names
from runner.parsing.stance import declines, is_sentence, is_withdrawn, says_none
from runner.parsing.written import find_codes
from runner.tasks import Task

_MAX_NAME_WORDS = 9
_ORDERS = """recommend(?:ed)? suggest needs? requires? order(?:ing)? get warrants? want benefit_from
    should_have add (?:start|begin)(?:n?ing)?_with offer advise propose favou?r opt_for choose pursue"""
_VERBS: dict[Task, str] = {
    "diagnoses": """has have diagnosed?(?:_with|_as)? consistent_with suggests? suggestive_of indicates?
        points?_to suffer(?:s|ing)_from complicated_by (?:on_a_)?background_of admitted_(?:with|for) code
        assign coded_as represents? reflects? criteria_for (?:notable|significant)_for
        picture_of evidence_of developed (?:wo)?man_with (?:fe)?male_with case_of (?:this|it)_is
        (?:precipitated|triggered)_by""",
    "procedures": rf"""{_ORDERS} underwent undergo perform(?:ing)? proceed(?:ing)?_(?:with|to) schedule
        arrange do plan(?:_for|_on)? expect anticipate followed_by place obtain receive candidate_for
        be(?=_(?:intubated|transfused|dialy[sz]ed|cardioverted))
        ha(?:d|ve)(?=(?:_[\w-]+){{1,5}}_(?:placed|inserted|performed|done)\b)
        (?:taken?|go|refer(?:red)?|scheduled?|sen[dt])(?:_\w+){{0,5}}_for""",
    "labs": f"""{_ORDERS} (?:re)?check(?:ing)? send(?:ing)?(?:_off)? obtain(?:ing)? draw request measure
        trend""",
    "prescriptions": rf"""{_ORDERS} prescrib(?:e|ed|ing) giv(?:e|ing) be_given continu(?:e|ing) begin
        (?:re)?start(?:ed|ing)?(?:_(?:him|her|them|the_patient))?(?:_on|_with)? initiat(?:e|ing) administer
        receive resume use (?:put|place|keep)(?:_\w+){{1,2}}_on treat(?:ed)?(?:_\w+){{0,2}}_with
        (?:anticoagulated|controlled|managed|covered|sedated|diuresed|loaded)_with discharged?(?:_\w+)?_on
        (?:switch|change)(?:_\w+){{0,3}}_to""",
}
_NAMING = (
    r"(?:diagnos[ie]s|conditions?|comorbidities|problems"
    r"|procedures?|interventions?|labs|tests?|work-?up|orders"
    r"|medications?|drugs?|prescriptions?|regimen|treatment|therapy|choice|option|step|plan"
    r"|impression|answer|codes?|recommendation|management|cornerstone|mainstay)"
    r"(?: [\w'’-]+){0,6}? "
    r"(?:is|are|includes?|be|consists? of|comprises?|involves?|cover)(?: as follows)?:?"
)
_CUES = {task: re.compile(rf"\b(?:{_NAMING}|{any_of(verbs)}):? ") for task, verbs in _VERBS.items()}
_CHOSEN = any_of("""indicated needed required recommended warranted ordered sent obtained checked performed
    given started continued prescribed drawn measured done added resumed placed appropriate planned helpful
    useful reasonable essential necessary advisable preferred first.line a_(?:good|reasonable)
    the_(?:most|main|primary|principal|best|next|\\w+_of_choice)""")
_SERVES = any_of("help confirm show guide identify assess cover treat control reduce prevent relieve provide")
_PASSIVE = re.compile(
    rf" (?:(?:is|are|(?:should|would|will|must|can) (?:also )?be) (?:\w+ )?{_CHOSEN}"
    rf"|(?:will|would) {_SERVES}\b)"
)
_DIAGNOSED = re.compile(
    r" (?:is|are|would be) (?:the (?:most likely|main|primary|principal)"
    r"|(?:the|an?) (?:\w+ ){0,2}(?:reason for|trigger|condition|diagnosis|comorbidity|complication))"
)
_NEGATED = re.compile(r"(?:\bnot|n['’]t|\bno|\bnever|\bagainst|\bwithout|\bavoid|\bwhether|\bif)\b[^,;]*$")
_DOUBT = re.compile(
    r"(?:if|unless|should (?:he|she|the)|maybe|perhaps|hmm|wait|what|let me|i wonder)\b|.*\?$"
)
_CLAUSE = re.compile(
    r"; |,? (?:but|while|whereas|although|however,) |,? (?:and )?(?=(?:hold|stop|avoid|discontinue)(?:ing)? )"
    r"|,? and (?=(?:i|we|he|she|the patient) )"
)
_LINK = re.compile(
    r",? (?:along with|together with|as well as|in addition to|plus"
    r"|and then|then|and also|(?<=, )caused by) "
)
_PARTICIPLE = re.compile(r"[a-z]{3,}[^e]ed")
_FILLER = re.compile(r"^(?:(?:and|also|a|an|the|both|some|that|her|his|to|be|of) )+", re.IGNORECASE)


def read_prose(text: str, task: Task) -> list[Item]:
    """The decisions that the sentences of `text` state. Doubts, questions and conditions state none."""
    items: list[Item] = []
    for sentence in SENTENCE_END.split(text):
        if _DOUBT.match(sentence.lower()):
            continue
        for clause in _CLAUSE.split(sentence):
            if not declines(clause) and not says_none(clause):
                items += _clause(clause, task)
    return items


def _clause(text: str, task: Task) -> list[Item]:
    masked = outside_brackets(text).lower()
    if is_withdrawn(" ".join(text.split(" ", 3)[:3])):
        return []
    cues = list(_CUES[task].finditer(masked))
    ends = [cue.start() for cue in cues[1:]] + [len(text)]
    spans = [
        _before_subject(text[cue.end() : end], task) if end < len(text) else text[cue.end() :]
        for cue, end in zip(cues, ends, strict=False)
        if not _NEGATED.search(masked, max(0, cue.start() - 40), cue.end())
    ]
    passive = (_DIAGNOSED if task == "diagnoses" else _PASSIVE).search(masked)
    if passive and " not " not in passive[0]:
        spans.insert(
            0, re.sub(r"^(?:given|based on|in|for|because) [^,]*, ", "", text[: passive.start()], flags=re.I)
        )
    elif not cues and (codes := find_codes(text, task)) and not _denies(text, codes[0].start):
        spans = [text]
    return [item for span in spans for item in _enumeration(span, task)]


def _before_subject(span: str, task: Task) -> str:
    """`span` without last words that belong to the next verb: "sepsis, and the creatinine (indicates)"."""
    head, joined, last = span.rpartition(" and ")
    return head if joined and not looks_like(task, last) else span


def _denies(text: str, position: int) -> bool:
    return is_withdrawn(text) or _NEGATED.search(text.lower(), max(0, position - 60), position) is not None


def _enumeration(text: str, task: Task) -> list[Item]:
    text = _FILLER.sub("", _LINK.sub(", ", text).strip(" .:"))
    if task != "procedures" and not find_codes(text, task):
        text = text.replace(", with ", ", ")
    if is_withdrawn(text.split(",")[0]):
        return []
    if find_codes(text, task):
        return [
            Item(item.code, None) if item.phrase and is_sentence(item.phrase) else item
            for item in read_line(re.sub(r"^.{0,200} (?:is|are|be) (?=\S+$)", "", text), task, listing=True)
        ]
    phrases = []
    for name in split_names(re.sub(r",? (?:and|or)$", "", text), task, listing=True):
        for piece in _at_articles(name) if task != "diagnoses" else [name]:
            phrase = core_phrase(_FILLER.sub("", piece), task)
            if phrase and not is_withdrawn(piece) and not is_sentence(phrase) and not is_bare_heading(phrase):
                phrases.append(phrase)
    phrases = [
        x
        for x in phrases
        if len(x.split()) <= _MAX_NAME_WORDS and (looks_like(task, x) or not _PARTICIPLE.fullmatch(x))
    ]
    typical = sum(looks_like(task, phrase) for phrase in phrases)
    return [Item(None, phrase) for phrase in phrases] if typical and 3 * typical >= len(phrases) else []


def _at_articles(name: str) -> list[str]:
    """Part "a CBC for anemia and a lipase" where the article shows that a new name begins."""
    return re.split(r" and (?=an? )", name)
