"""Load and render the Jinja templates."""

from pathlib import Path

import jinja2

from runner.codes import SYSTEMS
from runner.digest import digest
from runner.errors import InputError
from runner.folders import shipped
from runner.prompting.record import SECTIONS, Record
from runner.tasks import TASKS, Task
from runner.text import decode, with_line_feeds

_SUFFIX = ".jinja"
_REMEMBERED_RECORDS = 256
_OPTIONAL = ("chain-of-thought.jinja",)
"""Templates that one strategy alone uses. As shipped they are outside `checksum`, which run ids rest on."""


class Prompts:
    """The shipped templates, each replaced by the file of the same name in `folder` if there is one."""

    def __init__(self, folder: Path | None = None) -> None:
        self._paths = {path.name: path for path in shipped("prompts").glob(f"*{_SUFFIX}")}
        sources = {name: path.read_text(encoding="utf-8") for name, path in self._paths.items()}
        optional = {name: sources[name] for name in _OPTIONAL}
        if folder is not None:
            own = _own_templates(folder, set(self._paths))
            self._paths |= own
            sources |= {name: _read(path) for name, path in own.items()}
        self.checksum = digest({name: text for name, text in sources.items() if text != optional.get(name)})
        self._sources = sources
        self._environment = jinja2.Environment(
            loader=jinja2.DictLoader(sources),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates: dict[str, jinja2.Template] = {}
        self._fixed: dict[tuple[object, ...], str] = {}
        self._records: dict[tuple[str, ...], str] = {}
        self.role = self._render("role")
        # A fault in a template that only a later turn uses must show before anything is paid for.
        self.record(Record({"age": 1}, dict.fromkeys(SECTIONS, "text")))
        for task in TASKS:
            for attempt in range(3):
                self.reprompt(task, attempt)
            self.instruction(task)

    def record(self, record: Record) -> str:
        """The latest are remembered, since tasks and models share a record, and cases share examples."""
        sections = {name: record.sections.get(name, "") for name in SECTIONS}
        key = (repr(record.profile), *sections.values())
        if (shown := self._records.get(key)) is None:
            if len(self._records) >= _REMEMBERED_RECORDS:
                self._records.clear()
            text = self._render("record", profile=record.profile, **sections)
            shown = self._records[key] = f"{text}\n\n" if text else ""
        return shown

    def instruction(self, task: Task, *, answer_format: str = "text", tool_turns: int = 0) -> str:
        """The task's instruction and question."""
        return self.about(task, task, format=answer_format, tools=tool_turns > 0, turns=tool_turns)

    def reprompt(self, task: Task, attempt: int, *, answer_format: str = "text") -> str:
        return self.about(task, "reprompt", format=answer_format, attempt=attempt)

    def checksum_of(self, template: str) -> str:
        return digest(self._sources[template + _SUFFIX])

    def about(self, task: Task, template: str, **values: object) -> str:
        if template + _SUFFIX not in self._paths:
            raise InputError(f"There is no template {template + _SUFFIX}.")
        key = (task, template, *values.items())
        if key not in self._fixed:
            self._fixed[key] = self._render(template, task=task, system=SYSTEMS[task], **values)
        return self._fixed[key]

    def _template(self, name: str) -> jinja2.Template:
        if name not in self._templates:
            template = self._templates[name] = self._environment.get_template(name)
            template.globals = dict(template.globals)  # Each render copies them, and a ChainMap slowly.
        return self._templates[name]

    def _render(self, template: str, **values: object) -> str:
        name = template + _SUFFIX
        try:
            return self._template(name).render(values).strip()
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{self._paths[error.name or name]}, line {error.lineno}: {error}") from None
        except (jinja2.TemplateError, TypeError, ValueError) as error:
            known = ", ".join(values) or "no variables"
            raise InputError(f"{self._paths[name]} cannot be rendered: {error}. It has {known}.") from None


def _own_templates(folder: Path, known: set[str]) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"--prompts: {folder} is not a folder.")
    found = {path.name: path for path in folder.glob(f"[!.]*{_SUFFIX}")}
    used = "".join(map(_read, found.values()))
    unused = sorted(name for name in found if name not in known and name not in used)
    if unused or not found:
        problem = f"nothing uses {folder / unused[0]}" if unused else f"{folder} holds no template"
        raise InputError(f"--prompts: {problem}. The templates are {', '.join(sorted(known))}.")
    return found


def _read(path: Path) -> str:
    return with_line_feeds(decode(path.read_bytes(), path, bare_utf16=False))
