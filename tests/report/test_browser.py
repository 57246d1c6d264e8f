"""The report in headless Chromium."""

import shutil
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
def opened(chromium, width=1280):
    """The page of `r.html`. It must make no request, open no dialog and log no error."""
    address, faults = Path("r.html").resolve().as_uri(), []
    with chromium.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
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


def test_every_chart_draws_the_runs_figures_at_both_widths(store, cli, chromium):
    fill_store(store, models=5, cases=12, tasks=["labs", "prescriptions"])
    cli("report", "--out", "r.html")
    results = cli("show", "--leaderboard", "--json").json["results"]
    with opened(chromium) as page:
        assert page.locator(".chart.js-plotly-plot").count() == page.locator(".chart").count() == 8
        page.evaluate("""() => {
            for (const section of document.querySelectorAll("section"))
                section.querySelector(".tabs button:last-child")?.click();
        }""")
        expected = sorted(
            (each["code_f1"] for each in results if each["task"] == "prescriptions"), reverse=True
        )
        assert sorted(drawn(page, "leaderboard")["Full-code F1"], reverse=True) == pytest.approx(
            expected, abs=1e-6
        )
        assert page.locator("[data-board]:visible caption").all_inner_texts() == ["Prescriptions"]
        page.locator("#pairs select").select_option(index=4)
        assert min(x for values in drawn(page, "pairs").values() for x in values) >= 0
        page.locator("#subgroups select").first.select_option(label="Sex")
        assert "micro F1 by sex" in page.locator("#subgroups .chart").text_content()
        with page.expect_download() as saved:
            page.locator('#levels [data-title="Save as SVG"]').first.dispatch_event("click")
        assert "baseline/frequent" in Path(saved.value.path()).read_text(encoding="utf-8")
        page.set_viewport_size({"width": 375, "height": 700})
        page.wait_for_function(
            "() => [...document.querySelectorAll('.chart')].every((it) => it.layout.width < 375)"
        )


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
        assert "unknown: unpriced" in page.locator("#cost").inner_text()
        page.get_by_label("Search the cases").fill("NEEDLE2")
        assert page.locator(".found button").count() == 1
        assert page.locator(".case h3").inner_text() == f"{HOSTILE}2: prescriptions"
        assert ENDS_SCRIPT in page.locator(".case").inner_text()
