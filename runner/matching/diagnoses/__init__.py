"""Map a diagnosis in words to its ICD-10-CM code."""

from runner.matching.diagnoses.resolver import DiagnosesResolver

__all__ = ["DiagnosesResolver"]
