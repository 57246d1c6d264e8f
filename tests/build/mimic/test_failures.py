"""Each failure names its cause, quotes no record, and leaves the earlier dataset as it was."""

import gzip
import resource
import shutil
import subprocess
import sys

import pytest

from runner.build.mimic import build_mimic, pieces
from runner.errors import InputError
from tests.rigs.invented_mimic import TABLES, contents, write_hospital


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    root = write_hospital(folder / "mimic")
    build_mimic(root, folder / "data/out", vocab=root / "vocab")
    return folder / "data"


@pytest.fixture
def root(tmp_path):
    return write_hospital(tmp_path / "mimic", notes=True)


@pytest.fixture
def refusal(root, earlier):
    def build(**options):
        before = contents(earlier)
        with pytest.raises(InputError) as caught:
            build_mimic(root, earlier / "out", vocab=root / "vocab", **options)
        assert contents(earlier) == before
        assert [path.name for path in earlier.iterdir()] == ["out"]
        return str(caught.value)

    return build


def rewrite(path, old, new):
    data = gzip.decompress(path.read_bytes())
    assert old in data
    path.write_bytes(gzip.compress(data.replace(old, new)))


@pytest.mark.parametrize("name", ["hosp/admissions", "hosp/labevents", "ed/triage", "note/discharge"])
def test_missing_table(root, refusal, name):
    (root / f"{name}.csv.gz").unlink()
    assert f"The table {name.partition('/')[2]} is missing" in refusal()


def test_missing_column(root, refusal):
    rewrite(root / "hosp/prescriptions.csv.gz", b"drug_type", b"kind")
    assert "prescriptions.csv.gz) has no column drug_type" in refusal()


@pytest.mark.parametrize("name", ["hosp/labevents", "note/radiology", "vocab/atc_coding"])
def test_truncated_gzip(root, refusal, name):
    path = root / f"{name}.csv.gz"
    path.write_bytes(path.read_bytes()[:-4])
    message = refusal()
    assert path.name in message and "truncated" in message


def test_no_cut_or_flipped_byte_of_a_gzip_goes_unnoticed(root, tmp_path):
    whole = (root / "hosp/labevents.csv.gz").read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(10, len(whole))]
    for data in [whole[:size] for size in range(2, len(whole))] + flipped:
        (tmp_path / "table").write_bytes(data)
        with pytest.raises(InputError), pieces.TableReader(tmp_path / "table") as reader:
            reader.header()
            list(reader.pieces(tmp_path / "piece"))


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (b"2,20,6,SECRET,1.1,1.1,,,,,", "line 8: charttime is not a date"),
        (b"2,SECRET,6,2160-05-01,1.1,1.1,,,,,", "line 8: hadm_id is not a whole number"),
        (b"2,20,6,2160-05-01,SECRET", "line 8: a row has more or fewer columns"),
        (b"2,20,6,2160-05-01,SECRET\xe9,1.1,,,,,", "line 8: the text is not UTF-8"),
        (b'2,20,6,2160-05-01,1.1,1.1,,,,,"SECRET', "not valid CSV"),
    ],
)
def test_bad_row_is_located_and_not_quoted(root, refusal, monkeypatch, new, cause):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 200)
    rewrite(root / "hosp/labevents.csv.gz", b"2,20,6,2160-05-01 10:00:00,1.1,1.1,,,,,", new)
    message = refusal()
    assert "labevents.csv.gz" in message and cause in message and "SECRET" not in message


def test_repeated_admission(root, refusal):
    write_hospital(root, admissions=TABLES["hosp/admissions"] * 2)
    assert "more than one row for the same hadm_id" in refusal()


def test_no_usable_stay(root, refusal):
    write_hospital(root, diagnoses_icd="")
    assert "No admission can be used (no diagnoses: 6)" in refusal()


def test_two_releases(root, refusal):
    shutil.copytree(root / "hosp", root / "3.1/hosp")
    assert "more than one hosp folder" in refusal()


def test_options_that_cannot_be_met(root, refusal, tmp_path):
    (tmp_path / "ids").write_text("99")
    assert "None of the stays in --ids" in refusal(ids=tmp_path / "ids")
    assert "one or the other" in refusal(ids=tmp_path / "ids", shared_test=True)
    assert "discharge is missing" in refusal(note_dir=root / "ed")
    shutil.rmtree(root / "note")
    assert "--note-dir" in refusal(notes="paper")


@pytest.mark.parametrize("limit_bytes", [200, 900])
def test_a_disk_that_takes_no_more(root, earlier, limit_bytes):
    """The smaller limit stops Python's write of a piece, the larger one DuckDB's of a spooled table."""
    before = contents(earlier)
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "runner",
            "build",
            "mimic",
            root,
            "--out",
            earlier / "out",
            "--vocab",
            root / "vocab",
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "File too large" in done.stderr and "Traceback" not in done.stderr
    assert contents(earlier) == before
