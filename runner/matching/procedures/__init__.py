"""Match the name of a procedure to ICD-10-PCS codes.

A code's characters spell a section, body system, root operation, body part, approach, device and qualifier,
in words that nobody says at a bedside: a gallbladder is "resected", and dialysis is "performance of urinary
filtration". So a phrase is read axis by axis, and no embedding is used. What it leaves out takes the usual
value in a US hospital, and the right side.

The tables are model-labelled, and not derived from the ICD-10-PCS Index or from any hospital's billed codes.
"""

from runner.matching.procedures.resolver import ProceduresResolver

__all__ = ["ProceduresResolver"]
