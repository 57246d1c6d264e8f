"""Results as tables for other programs: CSV, JSON Lines, Markdown and LaTeX."""

from runner.export.formats import FORMATS, format_for, render
from runner.export.tables import PRIVATE_TABLES, TABLES

__all__ = ["FORMATS", "PRIVATE_TABLES", "TABLES", "format_for", "render"]
