"""Read the manual: its pages, their links and examples, and the commands that they describe."""

import re
import shlex

import typer
from markdown_it import MarkdownIt

from runner.cli.app import make_app
from tests.conftest import ROOT

PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "providers/*.md", "cache/*.md")
    for path in ROOT.glob(pattern)
)
_PROGRAM = re.compile(
    r"(?:(?:printf|echo) (?P<stdin>.*) \| )?(?:python -m runner|clibench) (?P<arguments>.*)"
)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def tokens(page):
    """Blocks and inline elements, in order."""
    for block in MarkdownIt().enable("table").parse(text_of(page)):
        yield block
        yield from block.children or ()


def links(page):
    for token in tokens(page):
        if token.type in ("link_open", "image"):
            yield token.attrs.get("href") or token.attrs["src"]
        elif token.type in ("html_block", "html_inline"):
            yield from re.findall(r'(?:href|src)="(.*?)"', token.content)


def anchors(page):
    """As GitHub makes them from headings."""
    found = list(tokens(page))
    headings = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def example_files(page):
    """Each block of data, under the file name in its first line or the last one mentioned before it."""
    name = ""
    for token in tokens(page):
        if token.type == "code_inline" and re.fullmatch(r"\w+\.(csv|jsonl|toml|txt)", token.content):
            name = token.content
        elif token.type == "fence" and token.info in ("csv", "json", "toml", "text"):
            if own := re.match(r"# (\w+\.toml)", token.content):
                yield own[1], token.content
            elif name.partition(".")[2].startswith(token.info.replace("text", "txt")):
                yield name, token.content
            name = ""


def invocations(text):
    """(arguments, stdin) of each line that runs the program."""
    for line in text.replace("\\\n", "").splitlines():
        if found := _PROGRAM.fullmatch(line.strip().removeprefix("$ ").removeprefix("Example: ")):
            arguments = shlex.split(found["arguments"].partition(" > ")[0], comments=True)
            yield arguments, "".join(shlex.split(found["stdin"] or "")).replace("\\n", "\n")


def commands(group=None, path=()):
    """Each command of the program, by its words."""
    group = group or typer.main.get_command(make_app())
    yield path, group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*path, name))
