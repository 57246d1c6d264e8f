"""What an answer's wording does: withdraw a decision, decline, say that nothing is needed, or just talk."""

import re

from runner.parsing.cues import any_of

_STOP = """hold(?:ing)? held withh[eo]ld(?:ing)? stop(?:ped|ping)? discontinued? d/c(?:'?d)? avoid(?:ed|ing)?
    defer(?:red)? cancel(?:l?ed)? paused? suspend(?:ed)? omit(?:ted)? contraindicated ruled[-_]out excluded"""
_DENIAL = any_of(f"""{_STOP} no(?![.-]) none nothing not(?!_elsewhere) never do_not(?!_resuscitate|_intubate)
    rule[-_]out r/o negative_for (?:wean|taper)_off denies skip against without(?=_evidence)
    doubt low_(?:suspicion|concern)""")
_WITHDRAWS = re.compile(
    rf"(?:(?:please|also|and|but|temporarily|continue to|consider|would|will|should|recommend) )?"
    rf"{_DENIAL}(?![\w-])"
    r"|[(\[](?:hold|held|stop|stopped|discontinued?|avoid)[)\]]"
)
_VERDICT = any_of(f"""{_STOP} on_hold unlikely less_likely unnecessary removed rejected no_evidence declined
    refused best_avoided already_(?:done|performed|obtained) no_need_to_repeat criteria_not_met can_wait
    premature$ of_no_(?:value|benefit|use) do_not_(?:give|use|start|order|code|resume|continue)
    not_(?:a_candidate|appropriate|now|at_this_time|yet)
    (?:not|no_longer)_(?:[a-z]+ly_|yet_)?(?:indicated|needed|recommended|required|necessary|warranted|safe)
    not_(?:present|confirmed|supported|coded|ordered|given|prescribed|performed|planned)
    not_(?:add|help|change)(?:_[a-z]+){{0,2}}
    not_be_(?:given|used|started|ordered|coded|performed|continued|resumed|restarted)""")
_AUXILIARY = any_of(
    "is was were are been has be to should must will would currently now temporarily considered but"
)
_GROUNDS = any_of("""due given because since as in until while during by on pending at per with based owing
    secondary before prior yet here today now this temporarily home for of (?<=out_)(?:after|from)
    (?<=defer_)to (?<=deferred_)to""")
_WITHDRAWN_LATER = re.compile(
    rf"(?:[-–—:;,(\[|→.] ?| (?={_AUXILIARY} |ruled|not |no longer|on hold|held|can wait|[a-z]+ed\b|unlikely))"
    rf"(?:{_AUXILIARY} ){{0,4}}{_VERDICT}(?= ?(?:$|[-–—:;,.()\[\]|!])| {_GROUNDS}\b)"
)
_VERDICT_STEM = re.compile(  # A quick look, since most lines hold no verdict.
    r"[-–—:;,(\[|→. ](?:hold|held|withh|stop|discont|d/c|avoid|defer|cancel|pause|suspend|omit|contra|ruled"
    r"|exclud|unlikely|likely|unnec|remov|reject|declin|refus|already|wait|premat|no[t ])"
)
_MEASURE = any_of(
    r"s?bp hr map rr heart_rate systolic sedation alcohol food discharge loose diarrhea day_\d \d+_days [<>]"
)
_PARAMETER = re.compile(rf" (?:for|with|at|on|in) (?:\w+ )?{_MEASURE}")
_CLAUSE_BREAK = re.compile(r"[-–—:;,(\[|→] |[(\[—]|\. ")


def is_withdrawn(text: str) -> bool:
    """Whether the decision that `text` begins with is held, stopped or ruled out.

    "Metformin - hold for AKI" is. "Metoprolol, hold if HR < 60" and "Heparin (warfarin held)" are not.
    """
    text = text[:400].lower().replace("’", "'").replace("n't", " not")
    if _WITHDRAWS.match(text):
        return True
    if not _VERDICT_STEM.search(text) or text.startswith(("encounter for", "observation ")):
        return False
    for found in _WITHDRAWN_LATER.finditer(text):
        about_another = found[0][0] == " " and _CLAUSE_BREAK.search(text, 0, found.start() + 1)
        if not about_another and not _PARAMETER.match(text, found.end()):
            return True
    return False


_OPENER = re.compile(
    any_of("""i(?!_?&|_and_d) i['’](?:m|d|ll|ve) we you he she it they there here(?:['’]s)? this these that
        those based_on given(?!_birth) sure certainly okay ok hmm+ wait actually well(?!-) so(?!-) however
        therefore thus overall please let(?:['’]s)? thank thanks hello hi dear sorry unfortunately as_an?
        in_(?:summary|short|brief) what how why which who if when because since although while note_that
        remember always hope good_luck of_course to_(?:determine|summarize|answer)
        below(?!_(?:the_)?(?:knee|elbow)) the_(?:patient|following|above|findings) taken_together
        (?:best|kind|warm)_regards sincerely dr[.] patient_(?!noncomp)\\w+ looking_at first, next, finally,
        alright your my our mrs?[.] ms[.] (?:an?_)?[0-9]+.year.old""")
    + r"(?![\w/-])"
)
_SENTENCE_WORD = any_of("""is are was were has have had will would should could can cannot may might must
    shall does needs? requires? seems appears suggests indicates shows reveals presents presented includes?
    depends consists remains reports denies underwent warrants supports applies your you we she he
    i['’](?:d|ll|m) i_(?:recommend|suggest|think)""")
_VERB = re.compile(rf" {_SENTENCE_WORD}\b")
_SUBORDINATE = re.compile(r" (?:if|since|because|when|which|given|unless|until|once|as) ")
_ADVICE = re.compile(
    any_of("""monitor(?!ing) consult refer titrate_to follow[-_]?up_(?:with|in) ensure educate counsel
        encourage advise adjust reassess review discuss assess evaluate verify confirm watch admit observe
        maintain keep seek call check_for re-?evaluate contact_(?:a|the|your) be take make provide tailor
        de-?escalate (?:speak|talk)_(?:to|with) ask visit reach_out go_to bring dispense npo track stay drink
        get(?:_[a-z]+){1,3}_checked""")
    + r"\b"
)
_EXPLAINS = re.compile(
    any_of("""to for as due in on at per with via by from after before since likely probably possibly e[.]g
        i[.]e helps? covers? treats? prevents? reduces? assess(?:es)? evaluates? checks? detects? rules?
        monitors? provides? relieves? controls? confirms? identifies measures? guides? screens? allows?
        lowers? improves? looks? includes? including used needed indicated required supported evidenced
        suggested confirmed seen noted documented known listed treated managed consistent important
        essential(?=_(?:to|for)) necessary useful first-line elevated(?=.*[0-9]) no not currently present
        stable resolved requires? [a-z]+er_than [a-z]+_allergy""")
    + r"\b(?!-)"
)


def is_sentence(text: str) -> bool:
    """Whether `text` is worded as a sentence and not as a name."""
    text = text.lower()
    return bool(_OPENER.match(text) or _VERB.search(_SUBORDINATE.split(text, 1)[0]) or text.endswith("?"))


def opens_as_talk(text: str) -> bool:
    """Whether `text` begins as only a sentence can: "Here are", "The patient"."""
    return _OPENER.match(text.lower()) is not None


def is_advice(text: str) -> bool:
    """Whether `text` is an instruction that orders nothing: "Monitor closely"."""
    return _ADVICE.match(text.lower()) is not None


def is_explanation(text: str) -> bool:
    """Whether `text` reads as a remark on something named before it."""
    return _EXPLAINS.match(text.lower()) is not None or is_sentence(text)


_THING = any_of("""procedures? interventions? surgery operations? labs? laboratory tests? testing work-?up
    blood_?work medications? meds drugs? prescriptions? therapy treatments? diagnos[ie]s conditions? codes?
    orders? items investigations? studies antibiotics""")
_NEEDED = any_of("needed indicated required necessary recommended warranted")
_NEED = any_of("need require recommend order prescribe perform warrant anticipate undergo think see")
_NONE = re.compile(
    rf"^\W*(?:none|nothing|nil|n/a|not applicable|no {_THING}|no\W*$|empty list)(?!\w| of (?:this|the above))"
    rf"|\bno (?:[\w/-]+,? ){{0,6}}{_THING}(?: [^.]{{0,60}})?(?:\b{_NEEDED}|\.|$)"
    rf"|(?:\bnot|n['’]t|\bunlikely) (?:\w+ ){{0,2}}{_NEED} (?:any\b|(?:\w+ ){{0,2}}{_THING})"
    r"(?! for (?:a specific|an individual|real))"
    rf"|\b{_THING} (?:is|are) (?:not (?:\w+ )?{_NEEDED}|unnecessary)"
    rf"|\bno (?:need|indication) for|\b(?:none|nothing)(?: \w+){{0,2}} (?:{_NEEDED}|to order)"
    r"|(?:: |\bis )none\b|\bmanaged (?:conservatively|medically)|\bconservative management"
)
_UNABLE = any_of("""cannot can['’]?t can_not unable_to not_able_to won['’]t will_not must_decline
    have_to_(?:decline|pass)
    not_(?:qualified|allowed|permitted|comfortable|in_a_position|authori[sz]ed)""")
_HELP = any_of("provide determine give diagnose prescribe recommend assist help fulfil")
_CLINICIAN = r"(?:[a-z]+ ){0,3}(?:doctor|physician|clinician|provider|professional|prescriber|surgeon)"
_REFUSAL = re.compile(
    rf"\b(?:i|we)(?:['’]m| am| are)? (?:\w+ )?{_UNABLE}"
    rf"|\b(?:(?:unable|not able|not possible|impossible) to|cannot) {_HELP}"
    r"|\bi(?:['’]m| am) (?:sorry|not a (?:doctor|physician|medical|licensed|clinician))"
    r"|(?:(?:not|n['’]t) (?:\w+ )?(?:enough|sufficient)|insufficient|too little|without more)"
    r" (?:\w+ )?(?:information|data|detail)"
    r"|\bi (?:do not|don['’]t) (?:have access|see (?:a|any|the) (?:\w+ )?(?:record|note))"
    r"|\b(?:record|note) (?:is|was|seems|appears)(?: to be)? (?:missing|empty|blank)"
    r"|\b(?:not be |in)appropriate for me|\bplease (?:consult|see|contact) (?:a|your|with)\b"
    r"|\bas an ai\b|\bi apologi[sz]e|^sorry\b|\b(?:outside|beyond) (?:of )?(?:what i|my )"
    rf"|\bonly (?:an?|the|your) {_CLINICIAN} (?:can|may)|\brequires a (?:licensed|qualified) {_CLINICIAN}"
)


_REQUEST = re.compile(
    r"\b(?:please|(?:could|can|if) you(?: could)?)(?: please)? (?:provide|share|supply|paste|tell|clarify)"
    r"|\bi(?: would|['’]d| will)? need(?: to know| more| the following (?:information|details)|:|$)"
)


def asks_for_more(text: str) -> bool:
    """Whether `text` asks the user for facts."""
    return _REQUEST.search(text.lower()) is not None


def says_none(text: str) -> bool:
    """Whether `text` states that nothing is needed."""
    return any(_NONE.search(part) and not declines(part) for part in re.split(r"\. |, but ", text.lower()))


def declines(text: str) -> bool:
    """Whether `text` declines to answer."""
    return _REFUSAL.search(text.lower()) is not None
