"""What a heading, or the label before a colon, says about the text under it."""

import re
from typing import Literal

from runner.parsing.cues import any_of
from runner.tasks import Task

Role = Literal["heading", "class", "withdrawn", "aside", "other"]
"""A `heading` is never an item. A `class` ("Antibiotics") is one only with nothing listed under it. What is
under `withdrawn` is not decided on; under an `aside` stands commentary. `other` may be a decision itself."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOUNS: dict[Task, frozenset[str]] = {
    "diagnoses": _words("""diagnosis diagnoses dx condition conditions problem problems comorbidity
        comorbidities complication complications impression pmh"""),
    "procedures": _words("procedure procedures intervention interventions operations surgeries"),
    "labs": _words("lab labs laboratory test tests testing investigations bloodwork bloods"),
    "prescriptions": _words(
        "medication medications meds medicine medicines drug drugs prescription prescriptions rx"
    ),
}
_FIELDS = _words("""cardiovascular cardiac cardiology cv respiratory pulmonary pulm
    renal genitourinary gu gastrointestinal gi hepatic hepatobiliary digestive endocrine endo metabolic
    nutritional neurologic neurological neurology neuro psychiatric psychiatry psych behavioral mental health
    hematologic hematological hematology haematology heme oncologic oncology infectious id musculoskeletal msk
    dermatologic skin vascular circulatory rheumatologic immunologic immunology chemistry chemistries
    biochemistry microbiology fen""")
_HEADING = _FIELDS | _words("""a an the and or of for to on in at by with my our your this these is are as per
    related based specific primary principal secondary main additional other others further final initial
    admission admitting discharge acute chronic active new existing current home inpatient hospital likely
    most probable possible potential suspected confirmed working associated underlying contributing relevant
    pertinent present past medical surgical clinical history recommended suggested proposed predicted planned
    anticipated expected required needed indicated ordered prescribed essential core key routine baseline
    standard urgent emergent immediate stat priority high medium low confidence first second line tier step
    day hours hour within daily scheduled prn continue continued continuing start started resume add order
    orders list lists item items entry answer answers output response result results plan recommendation
    recommendations decision decisions code codes coding icd cm pcs loinc atc patient s case category
    categories group section system systems general miscellaneous misc diagnostic therapeutic supportive care
    management treatment treatments workup work up evaluation studies set batch revised updated corrected
    draft data json root bedside operative preoperative postoperative pre post op comorbid morbidities morbid
    status factors psychosocial habits overnight immediately morning evening once stable obstetric gynecologic
    ophthalmologic urologic orthopedic autoimmune virology social lifestyle issues diseases disorders non
    invasive dose doses unchanged conservative only name description parameters""").union(*_NOUNS.values())
_CLASS = _words("""antibiotic antibiotics antimicrobial antimicrobials antiviral antifungal anticoagulation
    anticoagulant antiplatelet analgesia analgesic antiemetic antihypertensive diuretic diuresis
    bronchodilator steroid corticosteroid vasopressor pressor sedation sedative laxative statin opioid nsaid
    ppi beta ace arb blocker inhibitor proton pump loop fluid fluids iv intravenous oral electrolyte nutrition
    supplement vitamins empiric broad spectrum dual bowel regimen pain control relief symptom symptomatic
    glycemic rate rhythm dvt vte stress prophylaxis prophylactic therapy agent support repletion resuscitation
    imaging radiology monitoring access airway blood urine serum csf stool liver kidney thyroid heart function
    coagulation inflammatory inflammation infection marker biomarker enzyme cultures serology toxicology
    screening screen lung kidneys brain bone joint abdomen substance use basic panel profile surgery
    endoscopic endoscopy""")
_VAGUE = (_HEADING - _FIELDS) | _words("""prophylaxis prophylactic therapy regimen agents support imaging
    surgery operation examination hospitalization uncomplicated unspecified""")
_GROUP_ENDS = any_of("""tests studies labs markers work-?up medications meds drugs agents? procedures
    diagnoses conditions disorders diseases complications comorbidities interventions management prophylaxis
    acid-base abnormalities disturbances products prevention cessation aid reversal control therapy therapies
    support care evaluation assessment monitoring regimen treatment coverage analysis function status screen
    bank analog(?:ue)?s? inhibitors? blockers? (?:ant)?agonists?
    [a-z]{4,}(?:ics?|ants?|ives?|oids|ology|ologic(?:al)?)""")
_GROUP = re.compile(rf"\b{_GROUP_ENDS}$|^(?:for|to|diseases of|disorders of|chapter)\b")
_AGAINST = any_of("""hold held holding withh[eo]ld stop stopped discontinued? discontinuations? avoid avoided
    contraindicated contraindications? ruled?[-_]out excluded? exclusions omit omitted deferred rejected
    removed unlikely less_likely unnecessary allergies ^allergy$ negatives ^negative$ don['’]t wouldn['’]t
    won['’]t skip(?:ped)? le(?:ft|ave)_out can_wait low[-_]yield""")
_CHOSEN_STEMS = any_of("""indicated recommend need requir order cod includ prescrib giv start us continu
    perform support confirm present list do necessary appropriate report plan select""")
_WITHDRAWN = re.compile(rf"\b{_AGAINST}\b|\bnot (?:be |to |currently )?{_CHOSEN_STEMS}|^(?:do )?not$")
_ASIDE_WORD = any_of("""notes? nb rationales? reasons? reasoning explanations? justifications? disclaimers?
    caveats? considerations? comments? evidence findings observations thoughts? thinking summary conclusion
    warnings? precautions? cautions? references? sources?$ assumptions? differentials? alternatives?
    next_steps follow[-_]?up education instructions consults? consultations? referrals? disposition vitals
    vital_signs complaint (?<!breech_)presentation background overview purpose indications? risks goals? why
    limitations questions? information hpi reminders? interactions side_effects optional conditional
    consider(?:ed)? ^if only_if points details features criteria supporting correction insurance race marital
    demographics""")
_ASIDE_LABEL = any_of("""important analysis assessment patient profile age sex gender weight height date id
    task count total confidence symptoms dose dosage route frequency duration timing priority specimen
    approach class type status category system risk benefits? mechanism error message diet exam examination
    sig disp dispense qty quantity refills? directions strength form prescriber sample target adjustments?
    parameters tips? step.by.step.* (?:review|analy[sz]e|understand|examine|interpret)(?:ing)?_.*""")
_ASIDE = re.compile(
    rf"\b{_ASIDE_WORD}\b|^(?:(?:clinical|case|patient|brief|my|physical|hold|code) )?{_ASIDE_LABEL}$"
)
_EVERY_NOUN = frozenset[str]().union(*_NOUNS.values())
_OTHER_TASKS: dict[Task, frozenset[str]] = {
    "diagnoses": (_EVERY_NOUN - {"drug", "medication"})
    | _words("plan treatment management recommendations imaging workup"),
    "procedures": _EVERY_NOUN - _words("test tests testing investigations"),
    "labs": (_EVERY_NOUN - {"drug"}) | _words("imaging radiology treatment"),
    "prescriptions": (_EVERY_NOUN - _words("intervention interventions")) | _words("imaging monitoring"),
}
_WORD = re.compile(r"[^\W\d_]+")
_TITLE = re.compile(
    r"(?:diagnoses|procedures|labs|medications|prescriptions|codes) (?:for|in|at|by|[a-z]+ed)\b"
)
_BRACKETS = re.compile(r"\([^()]*\)")
_NEUTRAL = re.compile(
    r"\b(?:with|and|plus) (?:\w+ )?(?:rationale|reason|explanation|justification|indication|evidence)\w*"
    r"|\b(?:based on|given|from|considering) [^,]*|summary of|risk factors"
    r"|\bco-(?=morbid)|\b(?:main|primary|principal) reason\b.*"
    r"|\breasons? for (?:\w+ ){0,2}(?:admission|stay|hospital\w+)"
    r"|infectious disease$|hold (?:if|for)\b"
)


def role_of(label: str, task: Task) -> Role:
    """The role of a label, given without its colon."""
    label = _NEUTRAL.sub("", label.lower().replace("_", " ")).strip(" :.")
    bare = _BRACKETS.sub("", label).strip()
    words = _WORD.findall(bare)
    plain = _HEADING.issuperset(words)
    if _WITHDRAWN.search(label if plain else bare):
        return "withdrawn"
    own = not _NOUNS[task].isdisjoint(words)
    if (aside := _ASIDE.search(bare)) and not (
        task == "labs" and bare.startswith("differential") and "diagnos" not in bare
    ):
        names_the_list = own and aside[0] in ("summary", "follow-up", "follow up", "conclusion")
        return "heading" if names_the_list else "aside"
    general = is_class(bare)
    if general and not own and not _OTHER_TASKS[task].isdisjoint(words):
        return "aside"
    if plain or (own and _TITLE.match(bare)):
        return "heading"
    return "class" if general or _GROUP.search(bare) else "other"


def is_bare_heading(text: str) -> bool:
    """Whether the words are all too general to be a decision, as in "Secondary diagnoses"."""
    return _HEADING.issuperset(_WORD.findall(_BRACKETS.sub("", text.lower())))


def names_nothing(text: str) -> bool:
    """Whether the words leave open even the kind of decision, as in "Prophylaxis and as-needed drugs"."""
    bare = _BRACKETS.sub("", text.lower())
    words = set(_WORD.findall(bare))
    return bool(_TITLE.match(bare)) or words <= _HEADING or words <= _VAGUE


def is_class(text: str) -> bool:
    """Whether the words name only a kind of decision, as in "Empiric antibiotics"."""
    words = _WORD.findall(text.lower())
    return all(word in _HEADING or word in _CLASS or word[:-1] in _CLASS for word in words)
