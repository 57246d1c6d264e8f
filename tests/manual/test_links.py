import os
import re

import pytest

from tests.conftest import ROOT
from tests.manual.pages import PAGES, anchors, commands, links, text_of


def target_of(page, link):
    path = link.partition("#")[0]
    return os.path.normpath(f"{page}/../{path}").replace(os.sep, "/") if path else page


@pytest.mark.parametrize("page", PAGES)
def test_each_link_and_anchor_leads_somewhere(page):
    def works(link):
        target, anchor = target_of(page, link), link.partition("#")[2]
        return (ROOT / target).exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if "://" not in link and not works(link)] == []


def test_the_readme_lists_every_page():
    listed = {target_of("README.md", link) for link in links("README.md")}
    assert {page for page in PAGES if page.startswith("docs/")} - listed == set()


def test_the_command_reference_has_every_command_and_flag_and_no_other():
    page = text_of("docs/commands.md")
    listed = dict(
        re.findall(r"^\| `([a-z]+(?: [a-z]+)?)\b.*?` \|.*? \| (.*) \|$", page.split("\n## ")[1], re.M)
    )
    listed["run"] = " ".join(re.findall(r"^\| (`--.*?`) \|", page, re.M))
    assert {name: set(re.findall(r"--[a-z-]+", text)) for name, text in listed.items()} == {
        " ".join(words): {
            flag for it in command.params for flag in it.opts + it.secondary_opts if "--" in flag
        }
        for words, command in commands()
        if not hasattr(command, "commands")
    }
