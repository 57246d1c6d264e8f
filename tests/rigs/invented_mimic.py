"""A tiny invented hospital in MIMIC's layout."""

import csv
import gzip
import io

HEADERS = {
    "hosp/admissions": "subject_id,hadm_id,admittime,dischtime,admission_type,admission_location,"
    "discharge_location,insurance,language,marital_status,race,hospital_expire_flag",
    "hosp/patients": "subject_id,gender,anchor_age,anchor_year,dod",
    "hosp/diagnoses_icd": "subject_id,hadm_id,seq_num,icd_code,icd_version",
    "hosp/procedures_icd": "subject_id,hadm_id,chartdate,icd_code,icd_version",
    "hosp/d_icd_diagnoses": "icd_code,icd_version,long_title",
    "hosp/d_icd_procedures": "icd_code,icd_version,long_title",
    "hosp/d_labitems": "itemid,label,fluid,category",
    "hosp/services": "hadm_id,curr_service",
    "hosp/transfers": "hadm_id,careunit",
    "hosp/prescriptions": "hadm_id,starttime,drug_type,drug,route",
    "hosp/labevents": "subject_id,hadm_id,itemid,charttime,value,valuenum,valueuom,ref_range_lower,"
    "ref_range_upper,flag,comments",
    "ed/edstays": "hadm_id,stay_id,intime",
    "ed/triage": "stay_id,temperature,heartrate,resprate,o2sat,sbp,dbp,pain,chiefcomplaint",
    "ed/medrecon": "stay_id,name",
    "ed/diagnosis": "stay_id,icd_title",
    "note/discharge": "note_id,subject_id,hadm_id,note_type,note_seq,text",
    "note/radiology": "note_id,subject_id,hadm_id,note_type,note_seq,charttime,text",
    "vocab/d_labitems_to_loinc": "itemid (omop_source_code),label,fluid,category,omop_concept_code,"
    "omop_concept_name",
    "vocab/atc_coding": "atc_code,atc_name",
}

# Patient 1 has stays 10 (ICD-9), 11, 12 and 13 (mixed). Patient 2 has 20, and patient 3 has 30.
TABLES = {
    "hosp/admissions": """
        1,10,2148-01-01 08:00:00,2148-01-03 08:00:00,URGENT,EMERGENCY ROOM,HOME,Other,?,SINGLE,ASIAN,0
        1,11,2150-01-01 08:00:00,2150-01-03 08:00:00,URGENT,EMERGENCY ROOM,HOME,Other,?,SINGLE,ASIAN,0
        1,12,2152-03-01 10:00:00,2152-03-09 10:00:00,URGENT,EMERGENCY ROOM,HOSPICE,Medicare,?,,ASIAN,0
        1,13,2153-01-01 08:00:00,2153-01-03 08:00:00,URGENT,EMERGENCY ROOM,DIED,Other,?,SINGLE,ASIAN,1
        2,20,2160-05-01 09:00:00,2160-05-02 09:00:00,ELECTIVE,CLINIC,HOME,Private,Spanish,MARRIED,WHITE,0
        3,30,2170-05-01 09:00:00,2170-05-02 09:00:00,ELECTIVE,CLINIC,HOME,Private,English,MARRIED,WHITE,0""",
    "hosp/patients": "1,F,61,2148,\n2,M,30,2160,\n3,M,45,2170,",
    "hosp/diagnoses_icd": """
        1,10,1,4019,9
        1,11,2,I10,10
        1,11,1,N183,10
        1,12,2,E119,10
        1,12,1,I5023,10
        1,13,1,J189,10
        2,20,1,I10,10
        3,30,1,E119,10""",
    "hosp/procedures_icd": """
        1,12,2152-03-05,02HV33Z,10
        1,12,2152-03-06,0BH17EZ,10
        1,13,2153-01-01,3961,9
        2,20,2160-05-02,0BH17EZ,10""",
    "hosp/d_icd_diagnoses": """
        4019,9,Old hypertension
        I10,10,Hypertension
        N183,10,Kidney disease
        Z9981,10,Oxygen""",
    "hosp/d_icd_procedures": "3961,9,Old bypass\n02HV33Z,10,Central line\n0DTJ4ZZ,10,Appendectomy",
    "hosp/d_labitems": "1,Creatinine,Blood,Chemistry\n2,Sodium,Blood,Chemistry\n3,Nitrite,Urine,Hematology\n"
    "4,Blue Top Hold,Blood,Chemistry\n5,Potassium,Blood,Chemistry",
    "hosp/services": "12,MED\n12,CMED\n12,MED",
    "hosp/transfers": "12,Medicine\n12,",
    "hosp/prescriptions": """
        12,2152-03-03 10:00:00,MAIN,FUROSEMIDE,IV
        12,2152-03-03 12:00:00,MAIN,Aspirin,PO/NG
        12,2152-03-03 12:00:01,MAIN,Rituximab,IV
        12,2152-03-01 11:00:00,BASE,Rituximab,IV
        12,2152-03-03 11:00:00,MAIN,Mystery,PO
        12,2152-03-03 11:00:00,MAIN,Heparin Flush,IV
        12,2152-03-03 11:00:00,MAIN,Vancomycin,PO
        20,2160-05-01 10:00:00,MAIN,Aspirin,""",
    "hosp/labevents": """
        1,12,2,2152-03-02 10:00:00,___,131,mEq/L,135,145,abnormal,New range.
        1,12,1,2152-03-01 11:00:00,1.0,1,mg/dL,0.5,1.2,,
        1,12,3,2152-03-01 11:00:00,,,N/A,,,,"NEG.  A positive suggests ""infection"", usually."
        1,12,4,2152-03-01 11:00:00,HOLD,,,,,,
        1,12,5,2152-03-02 10:00:01,4.1,4.1,mEq/L,,,,
        1,,5,2152-03-01 09:00:00,9.9,9.9,mEq/L,,,,
        2,20,6,2160-05-01 10:00:00,1.1,1.1,,,,,""",
    "ed/edstays": "12,7,2152-03-01 07:00:00",
    "ed/triage": "7,98.6000,110.0000,,100.0000,150.0000,90.0000,0,Dyspnea",
    "ed/medrecon": "7,lisinopril\n7,*Aspirin\n7,lisinopril",
    "ed/diagnosis": "7,LEAK",
    "vocab/d_labitems_to_loinc": """
        6,Creat,Blood,Blood Gas,2160-0,Creatinine in Serum
        1,Creatinine,Blood,Chemistry,2160-0,Creatinine in Serum
        2,Sodium,Blood,Chemistry,2951-2,Sodium in Serum
        3,Nitrite,Urine,Hematology,5802-4,Nitrite in Urine
        4,Blue Top Hold,Blood,Chemistry,968472,
        5,Potassium,Blood,Chemistry,2823-3,Potassium in Serum""",
    "vocab/atc_coding": "C,cardiovascular\nC03CA,sulfonamides\nC03CA01,furosemide\nA10BA02,metformin",
}
SUMMARY = 'Chief Complaint:\n"Short of breath"\n \nBrief Hospital Course:\nLEAK\nDischarge Diagnosis:\nFINAL'
NOTES = {
    "note/discharge": [
        ["a", 1, 12, "DS", 2, SUMMARY],
        ["b", 1, 12, "AD", 3, "Chief Complaint:\nLEAK"],
        ["c", 2, 20, "DS", 1, "The patient had LEAK and went home."],
        ["d", 3, 30, "DS", 1, "HPI: Thirsty, naïve to insulin."],
    ],
    "note/radiology": [
        ["e", 1, 12, "RR", 1, "2152-03-04 08:00:00", "Clear.\n"],
        ["f", 1, 12, "RR", 2, "2152-03-01 12:30:00", "FINDINGS:\nEdema, mild."],
        ["g", 1, "", "RR", 3, "2152-06-01 12:30:00", "LEAK"],
    ],
}


def write_hospital(root, *, notes=False, **changed):
    """Write every table beneath `root`. `changed` replaces the rows of a table, by its name."""
    for name, rows in {**TABLES, **(NOTES if notes else {})}.items():
        rows = changed.get(name.partition("/")[2], rows)
        if isinstance(rows, str):
            text = "".join(f"{line.strip()}\n" for line in rows.strip().splitlines())
        else:
            buffer = io.StringIO()
            csv.writer(buffer, lineterminator="\n").writerows(rows)
            text = buffer.getvalue()
        path = root / f"{name}.csv.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(f"{HEADERS[name]}\n{text}".encode(), mtime=0))
    return root


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
