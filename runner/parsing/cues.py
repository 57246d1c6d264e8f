"""Hints that some words name a decision of a task: stems, endings and head nouns.

These are no vocabulary. A list item needs no hint; hints settle only what layout leaves open, such as
which side of "Pain: oxycodone" is the drug, or whether a sentence names anything. They are model-written.
"""

import re
from functools import cache

from runner.tasks import Task

SYSTEM_LABEL = r"(?:icd[-‑ ]?10(?:[-‑ ]?(?:cm|pcs))?|icd|pcs|loinc|atc)(?: codes?)?|codes?|coded as"
"""The words that announce a code."""


def any_of(words: str) -> str:
    """A pattern for any of the patterns that whitespace separates. An underscore stands for a space."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


def _hint(*, endings: str, starts: str, words: str) -> str:
    return rf"\B{any_of(endings)}s?\b|\b(?:{any_of(starts)}|{any_of(words)}s?\b)"


_HINTS: dict[Task, str] = {
    "diagnoses": _hint(
        endings="""itis (?<!gn)osis iasis emia pathy oma algia penia uria plegia paresis pnea rrhea rrhage
            cardia thmia phagia phasia plasia ema trophy megaly thorax ectasis lysis emesis idism olism
            mentia opia toxicity pnoea mnia""",
        starts="""hyper hypo dys pneumoni diabet obes ischemi thromb infarct malnutri metasta alzheimer
            parkinson crohn schizo allerg poison intoxicat lacerat contus dislocat perforat bacter
            malignan homeless""",
        words="""failure disease disorder syndrome injury infection fracture deficiency insufficiency cancer
            neoplasm tumou?r sepsis shock ulcer pain edema effusion obstruction fibrillation flutter asthma
            stroke seizure epilepsy depression anxiety delirium dependence abuse withdrawal gout fever bleed
            bleeding abscess hernia ascites dehydration syncope retention constipation nausea vomiting reflux
            angina aneurysm migraine insomnia exacerbation overdose influenza covid ileus varices headache
            schizophrenia regurgitation arrest fall smoker smoking tobacco nicotine history_of mass copd chf
            aki ckd esrd uti cad gerd htn hld dm t[12]dm n?stemi mi dvt pe afib osa bph dka tia cva hf[rp]ef
            lupus hiv aids frailty vertigo cataract polyp cyst nodule wound burn concussion tamponade
            heart_block gangrene palsy dizziness cough weakness jaundice shingles thrush measles malaria
            preeclampsia previa ptsd adhd sle ards siadh (?:alcohol|drug|opioid|cannabis|cocaine)_use""",
    ),
    "procedures": _hint(
        endings="""tomy stomy scopy plasty graphy gram centesis pexy rrhaphy desis tripsy pheresis dialysis
            olysis section fusion version""",
        starts="""catheter transfus dialy[sz] cardiover intubat ventilat transplant emboli[sz] biops endoscop
            laparoscop echo ultraso angio thromboly decompress evacuat explorat splint sutur irrigat""",
        words="""insertion placement replacement repair removal excision drainage drain bypass graft stent
            stenting line tube puncture ablation fixation reduction amputation debridement ligation banding
            clipping block dilation extraction aspiration lavage implantation pacemaker dialysis chemotherapy
            radiation nutrition delivery scan x-ray fusion ct mri ercp egd pci cabg picc ecg ekg eeg tte tee
            orif tavr tips peg crrt ecmo bipap cpap mrcp cta mra cxr pet turp vats iabp evd whipple foley
            epidural film radiograph doppler duplex cesarean c-section pump conduit shunt filter port
            swan-ganz platelet plasma cryoprecipitate ffp prbc""",
    ),
    "labs": _hint(
        endings="""(?<!dise)(?<!cre)(?<!rele)(?<!\\bc)(?<!ph)ase globin crit bumin rubin ponin ritin ferrin
            tonin inogen ium phil cyte""",
        starts="""creatin glucos lact phosph chlorid bicarb urinalys cholesterol triglycerid cortisol ammonia
            prothromb thromboplast antibod antigen serolog toxicolog natriuretic hba1c crossmatch""",
        words="""panel count culture level ratio screen smear stain assay titer trough gas gases gap urea iron
            folate vitamin protein hormone acid platelet ketone osmolality d-dimer lipid electrolyte ethanol
            sedimentation typing function_test cbc bmp cmp lft bun alt ast alp ggt ldh inr pt a?ptt tsh t[34]
            crp esr bnp nt-probnp [av]bg ua ck pcr a1c wbc hgb hcg egfr tibc b12 na k cl mg ca phos co2 ph cr
            plt hct hb hco3 alb glu fe ana anca rf c[34] psa cea afp pth acth fsh lh hiv rpr ig[agme] ck-mb
            cpk [hl]dl mcv rdw p[co]+2 prolactin ceruloplasmin complement coombs cortisol""",
    ),
    "prescriptions": _hint(
        endings="""[oia]lol pril sartan statin dipine azole cillin m[yi]cin cycline oxacin penem parin xaban
            gatran grel grelor semide tanide thiazide actone sone olone setron idine pam zolam odone orphine
            phone adol profen fenac olac formin gliptin flozin glutide zide terol tropium vir mab nib phrine
            pressin pentin balin racetam apine idone peridol oxetine aline opram caine darone oxin osin urinol
            amine azine amide zolid limus icine oprim bactam onide lukast prost pidem triptan dronate fibrate
            platin taxel rubicin arabine trexate teplase grastim poetin thyroxine afil asteride pramide
            peramide phylline fenesin orphan coxib tigmine curium curonium barbital toin proate ridamole
            butamol isone""",
        starts="cef ceph insulin nitro levo acetamin paracet hydro",
        words="""aspirin warfarin morphine fentanyl propofol senna docusate lactulose saline dextrose ringer
            potassium magnesium calcium sodium vitamin multivitamin folic iron ferrous melatonin nicotine
            glycol albumin octreotide naloxone lasix tylenol zosyn zofran lovenox glargine lispro aspart
            thiamine lithium methadone codeine ketamine naproxen bisacodyl sucralfate rifaximin rifampin
            sevelamer mannitol glucagon atropine adenosine diltiazem verapamil clonidine midodrine isosorbide
            baclofen bupropion keppra eliquis xarelto coumadin plavix lipitor protonix pepcid miralax colace
            dilaudid ativan haldol seroquel synthroid lantus humalog bactrim augmentin flagyl rocephin
            entresto jardiance \\d+_?(?:mg|mcg|g|meq|unit)""",
    ),
}


@cache
def _pattern(task: Task) -> re.Pattern[str]:
    return re.compile(_HINTS[task])


def looks_like(task: Task, text: str) -> bool:
    """Whether `text` holds a word that is typical of the task's decisions."""
    return _pattern(task).search(text.lower()) is not None
