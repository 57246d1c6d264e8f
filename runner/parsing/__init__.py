"""Read a model's answer into items. Pure, and free of any vocabulary."""

from runner.parsing.answer import VERSION, parse
from runner.parsing.cleaning import without_reasoning
from runner.parsing.items import Item, Outcome, Parsed

__all__ = ["VERSION", "Item", "Outcome", "Parsed", "parse", "without_reasoning"]
