import json
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from typer.testing import CliRunner

from runner.cli.app import make_app
from runner.errors import InputError
from runner.provider.catalog import Catalog
from runner.provider.litellm import price_table
from runner.provider.price_update import update_prices
from tests.rigs.workbench import MODEL, invented_cases, scored

NEW = "openai/gpt-7-nova"
ROW = {
    "litellm_provider": "openai",
    "mode": "chat",
    "input_cost_per_token": 2e-6,
    "output_cost_per_token": 8e-6,
    "max_input_tokens": 4000,
    "max_output_tokens": 500,
}


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    """Where the update is kept. The rest of the home folder is left alone, as it is slow to fill."""
    path = tmp_path / "home" / "prices.json"
    monkeypatch.setattr(price_table, "home", lambda: path.parent)
    return path


@pytest.fixture
def write(tmp_path):
    def write(table, encoding="utf-8"):
        text = table if isinstance(table, str) else json.dumps(table)
        (tmp_path / "table.json").write_text(text, encoding=encoding)
        return str(tmp_path / "table.json")

    return write


@pytest.fixture
def site(tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def facts(id):
    model = Catalog({}).model(id)
    return model.price and (model.price.input, model.price.output), model.window


def test_the_command_fetches_the_table_and_says_what_changed(write, site, monkeypatch, kept):
    write({"gpt-7-nova": ROW, "gpt-6-luna": ROW, "odd\x1b[2J": {}})
    monkeypatch.setattr("runner.provider.price_update.TABLE_URL", f"{site}/table.json")
    assert facts(NEW) == (None, None)
    shown = CliRunner().invoke(make_app(), ["providers", "--update-prices"]).stdout
    assert facts(NEW) == facts(MODEL) == ((2, 8), 4000)
    assert [
        it
        for it in ("New: gpt-7-nova.", "Repriced: gpt-6-luna.", "invalid: odd", str(kept))
        if it not in shown
    ] == []
    assert "\x1b" not in shown


def test_the_whole_bundled_table_is_valid_and_changes_nothing(write):
    update = update_prices(write(price_table.bundled_rows(), "utf-16"))
    assert (update.new, update.repriced, update.invalid) == ([], [], [])
    assert update.read > 1000


def test_a_model_that_was_refused_for_its_price_gets_a_price_and_a_window(bench, write):
    with pytest.raises(InputError, match="--update-prices"):
        bench.evaluate(models=NEW, budget=1)
    update_prices(write({NEW: ROW}))
    bench.server.price = (2, 8)
    [result] = bench.evaluate(models=NEW, budget=1)["results"]
    assert result["cost_usd"] == pytest.approx(bench.server.bill_usd)
    assert [seen.max_tokens for seen in bench.server.seen] == [500] * 6


@pytest.mark.parametrize("id", [MODEL, NEW, "gpt-luna-latest"])
def test_an_update_changes_no_stored_runs_prompts(bench, write, id):
    bench.write(invented_cases(2, words=4000))
    first = bench.evaluate(models=id)
    update_prices(
        write({"gpt-6-luna": ROW, "gpt-7-nova": ROW, "gpt-luna-latest": {"alias_of": "gpt-7-nova"}})
    )
    again = bench.evaluate(models=id)
    assert (again["run"], list(scored(again).values()), len(bench.server.seen)) == (first["run"], [2], 2)


@pytest.mark.parametrize(
    "fields",
    [
        {"input_cost_per_token": -1e-6},
        {"input_cost_per_token": "0.000002"},
        {"output_cost_per_token": float("nan")},
        {"output_cost_per_token": 8},
        {"max_input_tokens": "128k"},
        {"max_output_tokens": 0.5},
        {"tiered_pricing": [{"range": []}]},
        {"scheduled_pricing": [{"effective_at": "soon"}]},
        {"scheduled_pricing": [{"effective_at": "2999-01-01T00:00:00Z", "input_cost_per_token": -1}]},
    ],
    ids=str,
)
def test_an_invalid_row_is_named_and_left_out(write, fields):
    before = facts(MODEL)
    assert update_prices(write({NEW: ROW, "gpt-6-luna": ROW | fields})).invalid == ["gpt-6-luna"]
    assert facts(MODEL) == before


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (lambda write, site: write("<html>"), "not a whole JSON object"),
        (lambda write, site: write(json.dumps({NEW: ROW})[:-9]), "not a whole JSON object"),
        (lambda write, site: write({"name": "a package", "scripts": {}}), "no valid chat model"),
        (lambda write, site: write({}) + ".missing", "Cannot read"),
        (lambda write, site: site.replace("//", "//ann:secret@") + "/none?token=secret", "HTTP 404"),
    ],
)
def test_a_bad_source_is_named_and_loses_nothing(write, site, source, words):
    update_prices(write({NEW: ROW}))
    with pytest.raises(InputError, match=words) as raised:
        update_prices(source(write, site))
    assert "secret" not in str(raised.value)
    assert facts(NEW) == ((2, 8), 4000)


def test_updates_add_up_and_never_take_a_price_away(write):
    before = facts(MODEL)
    update_prices(write({NEW: ROW}))
    update_prices(write({"gpt-6-luna": {"litellm_provider": "openai"}}))
    assert (facts(NEW), facts(MODEL)) == (((2, 8), 4000), before)


def test_another_litellm_has_the_last_word_on_the_models_that_it_lists(write, monkeypatch):
    before = facts(MODEL)
    with monkeypatch.context() as earlier:
        earlier.setattr(price_table, "version", lambda name: "1.0.0")
        update_prices(write({NEW: ROW, "gpt-6-luna": ROW}))
    assert (facts(NEW), facts(MODEL)) == (((2, 8), 4000), before)


@pytest.mark.parametrize("version", range(1, price_table.FORMAT + 1))
def test_an_update_of_each_released_format_is_read(kept, version):
    """Never regenerate one of these files."""
    kept.parent.mkdir()
    shutil.copy(Path(__file__).parent / "released" / f"prices-{version}.json", kept)
    assert facts("openai/invented-model") == ((2, 8), 4000)


def test_a_damaged_update_is_named_and_can_be_replaced(write, kept):
    kept.parent.mkdir()
    kept.write_text('{"format": 1')
    with pytest.raises(InputError, match=r"prices\.json cannot be read"):
        facts(MODEL)
    assert update_prices(write({NEW: ROW})).new == [NEW]
