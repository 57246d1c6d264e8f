"""Cut a decision's words down to the concept: no verb, dose, route, timing, alias or explanation."""

import re

from runner.parsing.cues import SYSTEM_LABEL, any_of, looks_like
from runner.tasks import Task

MAX_PHRASE_CHARS = 250

SEPARATOR = re.compile(
    r" (?:-{1,2}|–|->|=>|=|\|) | ?[—→⇒] ?|:(?: |$)|: ?(?=[A-Za-z]{3})|(?<=[a-z)])[-–] (?!and|or|to)"
)
"""What parts a name from its explanation, or a label from its content."""
SENTENCE_END = re.compile(
    r"(?<!\b[A-Za-z])(?<!\b(?:vs|St|Dr|Mr|Ms|[Pp]t))(?<!\b(?:[Vv]it|Tab|Inj|Cap|Syr|Mrs))[.!?] +(?=[A-Z])"
)

_LEAD = any_of("""and also then plus or a(?!_fib) an the both start(?:ing)? begin initiate continu(?:e|ing)
    resume restart add give administer prescribe order obtain (?:re)?check send draw perform schedule consider
    recommend(?:ed)? increase decrease reduce titrate proceed_(?:with|to) repeat serial stat urgent emergent
    possibl[ey] probabl[ey] (?:most_)?likely suspected presumed her his their patient's""")
_TASK_LEADS: dict[Task, str] = {
    "diagnoses": "known underlying",
    "procedures": "immediate early undergo",
    "labs": r"monitor trend measure follow get daily baseline routine \w+_sets_of",
    "prescriptions": """home iv po oral intravenous subcutaneous inhaled nebuli[sz]ed sublingual prn daily on
        with empiric(?:al)? prophylactic therapeutic scheduled (?:tab|inj|cap|syr)[.]? t[.] treat_with use
        replace replete (?:therapy|treatment)_with (?:high|low)[-_](?:dose|intensity)
        [0-9.,]+_?(?:mg|mcg|g|ml|l|units?|meq)(?:_of)?""",
}
_LEADS = {task: re.compile(f"(?:{_LEAD},? )*(?:{any_of(words)} )*") for task, words in _TASK_LEADS.items()}
_REASON = """because since given(?!_birth) which based_on evidenced_by supported_by suggested_by
    as_(?:evidenced|seen|shown|noted|the|an?|per|needed|indicated|well) confirmed_(?:by|on) (?:seen|noted)_on
    treated_with managed_with instead_of rather_than in_place_of including in_view_of in_the_setting_of if
    unless is are was were should would will may might can could must has have vs[.]? versus
    (?:protects|reduces|prevents|treats|covers|relieves|lowers|helps|assesses|evaluates|detects|provides)"""
_PURPOSE = """due_to to_(?:assess|evaluate|check|rule|monitor|look|treat|prevent|confirm|exclude|guide|detect)
    to_(?:screen|help|relieve|reduce|control|manage|cover|identify|determine|obtain|restore|maintain)
    to_(?:establish|follow|be)"""
_TIMING = """q_?[0-9][-0-9]*_?(?:h|hrs?|hours?|min) q(?:[2468]|12|24) every daily nightly weekly once twice
    stat now today tomorrow prn [x×]_?[0-9]+ before after until when while within upon prior_to followed_by
    on_(?:admission|arrival|day) in_the_(?:morning|am) in_[-0-9]+_?(?:h|hrs?|hours|days?|weeks?|min[a-z]*)
    urgently q[ap]m afterwards? beforehand"""
_ROUTE = r"""po iv im sc sq subq sl pr ivpb? orally oral(?!_rehydration) intravenous(?:ly)? subcutaneous\w*
    bid tid qid od bd tds qd qhs tablets? tabs? capsules? drip gtt infusion bolus injection nebs?
    nebuli[sz]\w+ inhalers? inhaled topical loading dosed? titrated? weight-based sliding.scale
    (?:one|two|three|four)_(?:tab|cap|puff|drop|time|unit)s?"""
_ROUTE_AND_WORD = re.compile(r" (?:iv|oral|intravenous|subcutaneous|inhaled|topical) ([a-z]+)")
_UNIT = any_of("mg mcg µg μg g gm grams? ml l units? u iu meq mmol puffs? drops? tabs?")
_DOSE = rf"[<>~]?\.?\d[\d.,/–-]*+(?: ?{_UNIT}\b| ?%| (?=po|iv|daily|bid|inh)|$)|u-?[1-5]00\b"
_GLUED_DOSE = rf"(?<=[a-z]{{5}})-?\d[\d.]*+ ?{_UNIT}\b"
_TAIL_WORDS: dict[Task, str] = {
    "diagnoses": f"{_REASON} likely probably possibly presumably currently(?!_in) on_home",
    "procedures": f"{_REASON} {_PURPOSE} {_TIMING} for(?!_more|_less|_greater|_[0-9<>])",
    "labs": f"{_REASON} {_PURPOSE} {_TIMING} for at from_(?:two|2)",
    "prescriptions": f"""{_REASON} {_TIMING} {_ROUTE} due_to for to at per via by as
        with(?!_(?:codeine|vitamin|epi|dextrose))""",
}
_TAILS = {
    task: re.compile(
        rf" {any_of(words)}(?![\w-])" + (f"| (?:{_DOSE})|{_GLUED_DOSE}" if task == "prescriptions" else "")
    )
    for task, words in _TAIL_WORDS.items()
}
_ONLY_DIRECTIONS = re.compile(
    rf"(?:{_LEAD} )*\d[\d.,/–-]*+ ?{_UNIT}(?:/\w+)*+(?: {any_of(_ROUTE)})*+"
    rf"(?:$|,| {any_of(_TAIL_WORDS['prescriptions'])}\b)"
)
QUALIFIER = re.compile(
    any_of("""unspecified unsp nos nec not_(?:elsewhere|otherwise|intractable|specified|carried) other with
        without w/o? in(?!_addition) due_to secondary_to (?:initial|subsequent)_encounter sequela
        uncomplicated (?:stage|type|grade|class)_[a-z0-9]+(?:$|,|_[(]|_through|_unspecified|_with) site part
        organism (?:left|right|bilateral)(?:_(?:side|eye|knee|hip|leg|arm|foot))?$
        (?:left|right)_(?:upper|lower|middle) (?:acute|chronic|acute.on.chronic|recurrent|single_episode)$
        (?:mild|moderate|severe|persistent|paroxysmal|permanent|primary|essential|(?:un)?controlled|current)$
        (?:(?:acute|chronic)_)?(?:systolic|diastolic)$ cigarettes adult open$ closed$ displaced$ diagnostic$
        (?:open|percutaneous|external|percutaneous_endoscopic)_approach via (?:percutaneous|laparoscopic)$
        (?:total|direct|indirect|free|ionized|fasting|random|quantitative|qualitative|automated|intact)$
        (?:serum|plasma|urine|blood|whole_blood|csf|stool|arterial|venous|serum_or_plasma|high.sensitivity)$
        (?:single|multiple|continuous|intermittent|regular|endoscopic)$ (?:less|greater|more)_than
        [0-9]+-[0-9]+_consecutive (?:one|two|three)_arter(?:y|ies) count ratio absolute presence plasma_or
        (?:[a-z]+_fluid|ascites|bone_marrow|sputum|pcr|level|24.hour(?:_urine)?)$""")
    + r"\b"
)
"""Words after a comma that go on with the same name: "Bilirubin, direct"."""
_STATE = any_of("""unspecified (?:un)?complicated (?:un)?controlled ionized automated (?:non)?displaced closed
    generalized acquired localized (?:un)?ruptured (?:de)?compensated related delivered""")
_REMARK = any_of("""[a-z]+ed(?!-) on last per as to for e[.]g[.]? i[.]e[.]? such_as including especially but
    then hold goal target resolving improving stable present_on poa now baseline requiring repeat
    not(?!_elsewhere|_otherwise|_intractable|_specified)""")
_AFTER_COMMA = re.compile(rf", (?!{_STATE})(?:{_REMARK}(?!\w)|[^,]*\d%)")
_INNER_BRACKET = r"(?:\([a-z]+\)|\[[A-Z#][a-z]*/[a-z]+\])"
# Most official titles: nothing to cut at but words, and no bracket but one that is part of the name.
_ONLY_WORDS = re.compile(rf"[\w ,]++(?:(?:[-/'](?=\w)|{_INNER_BRACKET} (?=[a-z]))[\w ,]++)*+")
_BRACKET_SIGN = re.compile(r"([()\[\]])")
_BRACKET = re.compile(r" ?[(\[]([^()\[\]]*)[)\]]")
_ALIAS = re.compile(r"[A-Za-z-]*[A-Z][\w/-]*[A-Z\d]\w?")
_FOREIGN_CODE = re.compile(
    rf"(?:(?:cpt|icd-?9(?:-cm)?|rxnorm|snomed|{SYSTEM_LABEL}):? ?)?"
    r"(?:[a-z]?\d{2,3}\.\d+|\d{4,9}|(?=[a-z]?\d\w*\d)[\da-z]{6,9}(?= ?[-–—:])"
    r"|[a-z]\d\d[-–][a-z]\d\d(?<!t1\d))"
    r"(?: ?[-–—:] ?| (?![%m]|g\b|unit|iu\b)|$)"
)
_EDGES = " \t-–—:;,.|=>→*_`\"'“”„/\\+&!#~…†{}"
_LETTER = re.compile(r"[^\W\d_]")
_EMPTY = re.compile(
    any_of("""n/a na none null nil unknown etc tbd string not_applicable not_available no_code yes no true
        false x it them that unspecified same_as_above see_above ok okay done end""")
)


def outside_brackets(text: str) -> str:
    """`text` with whatever stands in brackets blanked, so that a search finds only what is outside."""
    if "(" not in text and "[" not in text:
        return text
    parts, depth = _BRACKET_SIGN.split(text), 0
    for index in range(1, len(parts), 2):
        opens = parts[index] in "(["
        if depth > (not opens):
            parts[index] = "\0"
        depth = depth + 1 if opens else max(0, depth - 1)
        if depth:
            parts[index + 1] = "\0" * len(parts[index + 1])
    return "".join(parts)


def split_label(text: str) -> tuple[str, str]:
    """The words before the first colon or dash outside brackets, and those after it."""
    found = SEPARATOR.search(outside_brackets(text))
    return (text[: found.start()].strip(), text[found.end() :].strip()) if found else (text, "")


def without_foreign_code(text: str) -> str:
    """`text` without a leading code of another system, or of no system."""
    found = _FOREIGN_CODE.match(text.lower())
    return text[found.end() :] if found else text


def core_phrase(text: str, task: Task) -> str | None:
    """The concept that `text` begins with, or None if it holds no words."""
    text = text[: 2 * MAX_PHRASE_CHARS].strip(_EDGES)
    if text.startswith(("(", "[")) and (whole := _BRACKET.match(text)):
        text = text[whole.end() :].strip(_EDGES) or whole[1]
    plain = _ONLY_WORDS.fullmatch(text)
    lower = (text if plain else outside_brackets(text)).lower()
    start = found.end() if (found := _LEADS[task].match(lower)) else 0
    if task == "prescriptions" and _ONLY_DIRECTIONS.match(lower):
        return None
    found = _TAILS[task].search(lower, start)
    if found and task == "prescriptions" and _is_within_name(lower[start:], found.start() - start):
        found = _TAILS[task].search(lower, found.end())
    end = found.start() if found else len(text)
    if "," in lower and (found := _AFTER_COMMA.search(lower, start, end)):
        end = found.start()
    if plain and end == len(text):
        text = text[start:]
    else:
        if found := SENTENCE_END.search(text, start, end):
            end = found.start()
        if found := SEPARATOR.search(lower, start, end):
            end = found.start()
        text = _without_asides(text[start:end].partition(";")[0].strip(_EDGES))
    text = text[:MAX_PHRASE_CHARS].strip(_EDGES)
    if (task == "labs" and text.lower() == "na") or (
        _LETTER.search(text) and (len(text) > 14 or not _EMPTY.fullmatch(text.lower()))
    ):
        return text
    return None


def _is_within_name(text: str, position: int) -> bool:
    """Whether the route at `position` comes before the drug, as in "broad-spectrum IV antibiotics"."""
    found = _ROUTE_AND_WORD.match(text, position)
    if not found or looks_like("prescriptions", text[:position]):
        return False
    return looks_like("prescriptions", found[1]) or found[1].endswith(("ics", "oids", "fluids"))


def _without_asides(text: str) -> str:
    """Drop bracketed aliases and remarks. "Essential (primary) hypertension" and "Pneumonia (left)" stay."""

    def kept(found: re.Match[str]) -> str:
        inner = found[1]
        if QUALIFIER.match(inner.lower()) and len(inner.split()) <= 4 and inner.lower() != "primary":
            return found[0]
        within = text[found.end() : found.end() + 2].strip()[:1].isalpha()
        return found[0] if within and not _ALIAS.fullmatch(inner) and len(inner.split()) <= 3 else ""

    text = _BRACKET.sub(kept, _BRACKET.sub(kept, text))
    masked = outside_brackets(text)
    if masked.endswith(("\0", "(", "[")):  # A bracket that never closes.
        text = text[: len(masked.rstrip("\0")) - 1]
    return text.rstrip(")] ") if "(" not in text and "[" not in text else text


def phrase_head(text: str, task: Task) -> str:
    """`text` up to its first remark, with its opening words kept."""
    phrase = core_phrase(text, task)
    first = phrase.split(" (")[0] if phrase else ""
    return text[: text.find(first) + len(first)] if first in text and first else text
