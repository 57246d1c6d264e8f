"""Read a model's answer into items. Pure, and free of any vocabulary."""

from runner.parsing.answer import VERSION, parse
from runner.parsing.items import Item, Outcome, Parsed
from runner.parsing.reasoning import without_reasoning

__all__ = ["VERSION", "Item", "Outcome", "Parsed", "parse", "without_reasoning"]
