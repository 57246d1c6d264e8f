"""Lab orders, and written LOINC codes, to the codes of a pool.

A phrase and every name in the pool are rewritten in the same terms, and read as an analyte, a specimen and
facets such as "percent" or "24 hour" (`terms`, `names`). A name fits only if it accounts for every word of
the analyte, and for the specimen (`catalogue`). `lists` reads the clauses of a longer item. No embedding
model is used, for tests that differ in one word ("troponin I", "troponin T") embed alike.
"""

from runner.matching.labs.resolver import LabsResolver

__all__ = ["LabsResolver"]
