"""Shorten long model ids for a table or a chart."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from rich.cells import cell_len

from runner.text import one_line

_LABEL = re.compile(r"(.*?)(?: \[(.*)\])?( @[\w-]+)?")
_LEAST_KEPT = 7  # Characters at each end of a name that loses its middle.
_GAP = ".."


def short_names(labels: Iterable[str], width: int) -> dict[str, str]:
    """The fullest form of each label that fits `width`, else its shortest. No two labels share a form.

    A label loses, in turn, the middle of its path, its provider, the settings that all variants share,
    and the middle of its name.
    """
    parts = {label: _split(label) for label in labels}
    variants = [set(settings) for _, settings, _ in parts.values() if settings]
    shared = set.intersection(*variants) if len(variants) > 1 else set()
    forms = {label: _forms(*own, shared, width) for label, own in parts.items()}
    uses = Counter(form for own in forms.values() for form in set(own))
    names = {}
    for label, own in forms.items():
        unique = [form for form in own if uses[form] == 1] or own[:1]
        fitting = (form for form in unique if cell_len(form) <= width)
        names[label] = next(fitting, min(unique, key=cell_len))
    return names


def _split(label: str) -> tuple[str, list[str], str]:
    """The model, its variant's settings, and the run that it is from if the label says."""
    found = _LABEL.fullmatch(one_line(label))
    model, variant, run = found.groups("") if found else (label, "", "")
    return model, variant.split(", ") if variant else [], run


def _forms(model: str, settings: list[str], run: str, shared: Collection[str], width: int) -> list[str]:
    path = model.split("/")
    models = [model]
    if path[0] != "baseline":
        models += [f"{path[0]}/{_GAP}/{path[-1]}"] * (len(path) > 2) + [path[-1]]
    own = [setting for setting in settings if setting not in shared]
    variants = [settings] if own == settings else [settings, [*own, _GAP]]
    endings = [f" [{', '.join(variant)}]{run}" if variant else run for variant in variants]
    forms = [each + ending for ending in endings for each in models]
    kept = (width - len(endings[-1] + _GAP)) // 2
    if kept >= _LEAST_KEPT and len(models[-1]) > 2 * kept + len(_GAP):
        forms.append(f"{models[-1][:kept]}{_GAP}{models[-1][-kept:]}{endings[-1]}")
    return forms
