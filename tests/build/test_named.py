import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runner.build.named import open_data
from runner.errors import InputError


@pytest.fixture
def mirror(shared_data, tmp_path, monkeypatch):
    """A loopback server of the reference data. It notes each request, and spoils the files in `spoilt`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            folder, name = self.path.split("/")[-2:]
            place = f"mimic-iv-demo/{folder}" if self.path.startswith("/physionet.org/") else "vocab"
            body = (shared_data / place / name).read_bytes()[name in server.spoilt :]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.spoilt = [], set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("CLIBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("CLIBENCH_HOME", str(tmp_path))
        yield server
        server.shutdown()


def test_the_demo_is_downloaded_verified_and_built_once(mirror):
    mirror.spoilt.add("labevents.csv.gz")
    with pytest.raises(InputError, match=r"labevents\.csv\.gz.*checksum"):
        open_data("mimic-demo")

    mirror.spoilt.clear()
    data = open_data("mimic-demo")
    assert (data.name, len(data), data.restricted) == ("mimic-demo", 123, False)
    assert "/physionet.org/files/mimic-iv-ed-demo/2.2/ed/triage.csv.gz" in mirror.requests
    assert (len(mirror.requests), len(set(mirror.requests))) == (17, 16)

    script = (
        "import sys; from runner.build.named import open_data; "
        "print(open_data('mimic-demo').checksum, *{'duckdb', 'pooch', 'numpy'} & set(sys.modules))"
    )
    again = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert again.stdout.split() == [data.checksum]
    assert len(mirror.requests) == 17


def test_maps_given_once_are_not_downloaded_later(mirror, shared_data):
    first = open_data("mimic-demo", vocab=shared_data / "vocab")
    assert open_data("mimic-demo").checksum == first.checksum
    assert all(path.startswith("/physionet.org/") for path in mirror.requests)


def test_offline_the_message_says_which_file_to_put_where(mirror, tmp_path):
    mirror.shutdown()
    mirror.server_close()
    with pytest.raises(InputError) as caught:
        open_data("mimic-demo")
    assert "https://physionet.org/files/mimic-iv-demo/2.2/hosp/admissions.csv.gz" in str(caught.value)
    assert str(tmp_path / "downloads/mimic-demo/hosp/admissions.csv.gz") in str(caught.value)


def test_anything_else_is_a_path(tmp_path):
    (tmp_path / "mine.jsonl").write_text('{"id": "a", "note": "Cough.", "gold": {"diagnoses": ["R05"]}}\n')
    assert [case.id for case in open_data(str(tmp_path / "mine.jsonl"))] == ["a"]
    with pytest.raises(InputError, match="--vocab needs a folder"):
        open_data("mimic-demo", vocab=tmp_path / "absent")


def test_an_unknown_name_is_answered_with_the_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(
        InputError, match=r"mimic does not exist\. The names are sample, codiesp and mimic-demo"
    ):
        open_data("mimic")
