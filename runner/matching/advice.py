"""Recognise advice and filler, which name nothing that has a code."""

from runner.phrases.words import words

_EMPTY = frozenset(
    words(
        """
        a about above accordingly additional adjust adjustment admission admit advice advise advised after
        again all also an and answer any applicable appointment appropriate approach are as assess
        assessment at available avoid based be been before below best by can cannot care careful carefully
        case change check clinic clinical clinically clinician close closely code condition conservative
        consider consultation consult continue continued continuous could counsel course current daily data
        day decision depending detail determine determined diagnoses diagnosis differential discharge
        discuss discussion do doctor drug during early educate education encourage ensure etc evaluate
        evaluation every family final finding follow following followup for frequent frequently from further
        general given goal guideline has have healthcare help here home hospital hour i icd if important
        improvement in indicated information initial inpatient instruction intervention is issue it item
        judgment keep lab laboratory let level lifestyle likely list maintain manage management may me
        measure medical medication med modification monitor monitored monitoring month more my n necessary
        need needed next nil no none not note nothing observation observe of on ongoing only option or order
        other otherwise outpatient overall patient pcp pending per physician plan please possible
        prescription primary principal prn problem procedure professional progress protocol provide provided
        provider rationale reassess reassessment reassurance recheck recommend recommendation recommended
        record reevaluate refer referral regimen regular regularly relevant repeat required response result
        return review routine same schedule secondary see seek serial should sign specialist stable standard
        status step summary support supportive symptom tbd team test testing thank that the their therapy
        these this time to tolerated treat treatment trend unclear unknown unspecified until up us usual
        vital warranted watch week when will with within work workup worsen worsening would you your
        """
    )
)
# A lab answer may hold this word alone, and mean the white cell differential.
_NAMES = ({"differential"},)


def not_clinical(phrase: str) -> bool:
    """Whether a phrase is made only of the words of general advice, numbers and punctuation.

    >>> not_clinical("Monitor closely"), not_clinical("Monitor potassium closely")
    (True, False)
    """
    found = {word for word in words(phrase) if not word.replace(".", "").isdigit()}
    return found <= _EMPTY and found not in _NAMES
