"""Drug orders to ATC classes: one order, one class, by ingredient and route.

No embedding model is used, for drugs that look alike ("hydralazine", "hydroxyzine") embed alike.
"""

from runner.matching.prescriptions.resolver import Classifier, PrescriptionsResolver

__all__ = ["Classifier", "PrescriptionsResolver"]
