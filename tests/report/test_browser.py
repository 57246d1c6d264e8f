"""The report in headless Chromium."""

import shutil
import struct
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from runner.cases import Case
from tests.rigs.simulated_run import fill_store
from tests.rigs.stores import DRUGS, Said, always, listing, record

QUIET = [
    "--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run",
    "--disable-quic",
]  # fmt: skip
HOSTILE = "<b>x</b><img src=x onerror=alert(1)>"
ENDS_SCRIPT = "<!--<script></script><h6>x</h6>"


@pytest.fixture(scope="module")
def chromium():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if (executable := next(found, None)) is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def opened(chromium, width=1280, **options):
    """The page of `r.html`. It must make no request, open no dialog and log no error."""
    address, faults = Path("r.html").resolve().as_uri(), []
    with chromium.new_context(viewport={"width": width, "height": 800}, offline=True, **options) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.on("request", lambda it: it.url.startswith((address, "blob:", "data:")) or faults.append(it.url))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    assert faults == []


def drawn(page, section):
    """The x values of a section's first chart, by trace."""
    traces = page.locator(f"#{section} .chart").first.evaluate("chart => chart.data.map(t => [t.name, t.x])")
    return dict(map(tuple, traces))


def saved(page, section, button):
    with page.expect_download() as download:
        page.locator(f"#{section}").get_by_label(button).first.click()
    return Path(download.value.path()).read_bytes()


def titles(page, section):
    return [text.partition(":")[0] for text in page.locator(f"#{section} figcaption b").all_inner_texts()]


def cut_cells(page):
    """The text of the table cells that do not fit their place, or the screen."""
    return page.evaluate("""() => [...document.querySelectorAll("tbody :is(td, th)")]
        .filter((it) => it.scrollWidth > it.clientWidth + 1 || it.getBoundingClientRect().right > innerWidth)
        .map((it) => it.textContent)""")


def test_the_charts_and_tables_follow_the_task_the_theme_the_paper_and_the_width(store, cli, chromium):
    fill_store(store, models=5, cases=12, tasks=["labs", "prescriptions"])
    cli("report", "--out", "r.html")
    results = cli("show", "--leaderboard", "--json").json["results"]
    pairs = cli("compare", "--json").json["comparisons"]
    with opened(chromium, color_scheme="dark") as page:
        assert page.locator(".chart.js-plotly-plot").count() == page.locator("figure").count() == 8
        page.locator("#errors").get_by_role("button", name="Prescriptions").click()
        assert page.locator('.tabs [aria-pressed="true"]').all_inner_texts() == ["Prescriptions"] * 5
        expected = sorted(each["code_f1"] for each in results if each["task"] == "prescriptions")
        assert sorted(drawn(page, "leaderboard")["Full-code F1"]) == pytest.approx(expected, abs=1e-6)
        assert page.locator("[data-board]:visible caption").all_inner_texts() == ["Prescriptions"]

        page.locator("#pairs select").select_option(index=4)
        assert min(x for values in drawn(page, "pairs").values() for x in values) >= 0
        widest = max((it for it in pairs if it["task"] == "prescriptions"), key=lambda it: it["difference"])
        cells = page.locator("#pairs .tables tbody tr").first.locator("td").all_text_contents()
        assert [cells[2], *cells[5:]] == ["{:+.3f} to {:+.3f}".format(*widest["ci"]), "12", "10"]
        page.locator("#subgroups select").first.select_option(label="Sex")
        assert page.locator("#subgroups .tables th").all_text_contents()[:3] == ["Sex", "Cases", "Patients"]

        paper = "getComputedStyle(document.body).backgroundColor"
        assert page.evaluate(paper) == "rgb(18, 23, 30)"
        slide = saved(page, "levels", "Save as SVG").decode()
        assert 'width="960" height="540"' in slide and "rgb(18, 23, 30)" not in slide
        for text in (
            "Labs: F1 by level",
            "simulated: 12 cases scored, from 10 patients",
            "baseline/frequent",
        ):
            assert text in slide
        assert "Incomplete" not in slide

        page.emulate_media(media="print")
        page.wait_for_selector(".printing")
        assert titles(page, "leaderboard") == ["All tasks", "Labs", "Prescriptions"]
        assert titles(page, "errors") == titles(page, "subgroups") == ["Labs", "Prescriptions"]
        assert page.evaluate(paper) == "rgb(255, 255, 255)"
        page.emulate_media(media="screen")

        page.set_viewport_size({"width": 390, "height": 700})
        page.wait_for_function(
            "() => [...document.querySelectorAll('.chart')].every((it) => it.layout.width < 390)"
        )
        assert titles(page, "errors") == ["Prescriptions"]
        assert cut_cells(page) == []
        assert struct.unpack(">II", saved(page, "leaderboard", "Save as PNG")[16:24]) == (1920, 1080)


def test_hostile_text_stays_text_and_cases_can_be_searched(store, cli, chromium):
    gold = {"prescriptions": tuple(DRUGS[:2])}
    cases = [
        Case(f"{HOSTILE}{n}", f"p{n}", gold, note=f"{ENDS_SCRIPT} needle{n}", groups={HOSTILE: (HOSTILE,)})
        for n in range(3)
    ]
    models = {
        "<i>m": always(f"{listing(*DRUGS[:2])}\n\nNote that {HOSTILE} {ENDS_SCRIPT} is not a drug."),
        "unpriced": lambda case, *_: Said(listing(DRUGS[0]), cost_usd=None) if case.patient == "p0" else None,
        "silent": always(None),
    }
    record(store, cases, models, run={"data_name": HOSTILE, "notice": ENDS_SCRIPT})
    cli("report", "--cases", "--out", "r.html")
    with opened(chromium, 375) as page:
        assert page.locator("img, h6, i, tspan[style*=bold]:text-is('x'), tspan[style*=italic]").count() == 0
        assert HOSTILE in page.locator("h1").inner_text()
        assert HOSTILE in page.locator("#subgroups .chart").text_content()
        assert "<i>m" in page.locator("#leaderboard .chart").text_content()
        assert "incomplete" in page.locator("header").inner_text()
        slide = saved(page, "leaderboard", "Save as SVG").decode()
        assert "Incomplete" in slide and "1 to 3 of 3 cases scored" in slide and "<img" not in slide
        assert cut_cells(page) == []
        assert "unknown: unpriced" in page.locator("#cost").inner_text()
        page.get_by_label("Search the cases").fill("NEEDLE2")
        assert page.locator(".found button").count() == 1
        assert page.locator(".case h3").inner_text() == f"{HOSTILE}2: prescriptions"
        assert ENDS_SCRIPT in page.locator(".case").inner_text()
