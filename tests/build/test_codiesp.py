import shutil
from pathlib import Path

import pytest

from runner.build.codiesp import URL, build_codiesp, fetch_codiesp
from runner.cases import Case, load_dataset
from runner.errors import InputError
from tests.rigs.mirror import mirror


@pytest.fixture
def root(tmp_path):
    """An invented corpus in CodiEsp's layout."""
    for split in ("test", "dev", "train"):
        files = {
            f"{split}D.tsv": f"{split}-2\tr05\r\n{split}-1\ts22.49xa\r\n{split}-1\ti10\r\n{split}-1\ti10\r\n",
            f"{split}P.tsv": f"{split}-1\t0ttb\n{split}-1\t?\n",
        }
        for number in (1, 2):
            files[f"text_files/{split}-{number}.txt"] = "Caída.\n"
            files[f"text_files_en/{split}-{number}.txt"] = "A fall.\n"
        for name, text in files.items():
            path = tmp_path / "root" / "release" / split / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    return tmp_path / "root"


def zipped(folder, into):
    into.mkdir()
    return Path(shutil.make_archive(str(into / "codiesp"), "zip", folder))


@pytest.mark.parametrize(("language", "note"), [("en", "A fall."), ("es", "Caída.")])
def test_cases_splits_and_notice(root, tmp_path, language, note):
    manifest = build_codiesp(root, tmp_path / "out", language=language)
    dataset = load_dataset(tmp_path / "out")
    assert list(dataset) == [
        Case("test-1", "test-1", {"diagnoses": ("S22.49XA", "I10"), "procedures": ("0TTB",)}, note=note),
        Case("test-2", "test-2", {"diagnoses": ("R05",)}, note=note),
    ]
    assert [case.id for case in dataset.train] == ["dev-1", "dev-2", "train-1", "train-2"]
    assert sum(manifest["dropped"].values()) == 3
    for words in ("finished case", "not a decision at admission", "CC BY 4.0", "differ from release 4"):
        assert words in dataset.notice


def test_release_is_found_from_any_nearby_path(root, tmp_path):
    archive = zipped(root, tmp_path / "downloads")
    expected = build_codiesp(root, tmp_path / "out")
    for source in (root / "release", root / "release" / "test", archive, archive.parent):
        assert build_codiesp(source, tmp_path / "out") == expected


def test_incomplete_copy_is_named_and_builds_nothing(root, tmp_path):
    (root / "release" / "test" / "text_files_en" / "test-2.txt").unlink()
    with pytest.raises(InputError, match=r"test-2\.txt is missing"):
        build_codiesp(root, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_wrong_source_or_language(root, tmp_path):
    (tmp_path / "cut.zip").write_bytes(zipped(root, tmp_path / "zip").read_bytes()[:500])
    for source, language, words in [
        (tmp_path / "cut.zip", "en", "damaged or cut off"),
        (tmp_path / "absent", "en", "does not exist"),
        (root / "release" / "dev", "en", "does not hold CodiEsp"),
        (root, "fr", "Unknown language"),
    ]:
        with pytest.raises(InputError, match=words):
            build_codiesp(source, tmp_path / "out", language=language)


def test_download_with_other_content_is_refused(root, tmp_path, monkeypatch):
    monkeypatch.setenv("CLIBENCH_HOME", str(tmp_path / "home"))
    files = {URL: zipped(root, tmp_path / "zip").read_bytes()}
    with mirror(monkeypatch, files), pytest.raises(InputError, match="not those of the CodiEsp release"):
        fetch_codiesp()


def test_real_corpus_is_downloaded_and_built_once(shared_data, tmp_path, monkeypatch):
    monkeypatch.setenv("CLIBENCH_HOME", str(tmp_path / "home"))
    with mirror(monkeypatch, {URL: zipped(shared_data / "codiesp", tmp_path / "zip").read_bytes()}) as asked:
        assert fetch_codiesp() == fetch_codiesp()
        dataset = load_dataset(fetch_codiesp())
    assert asked == [URL]
    assert (len(dataset), len(dataset.train), dataset.restricted) == (250, 250, False)
    release = shared_data / "codiesp" / "final_dataset_v4_to_publish" / "test"
    for task, name in (("diagnoses", "testD.tsv"), ("procedures", "testP.tsv")):
        pairs = {f"{case.id}\t{code.lower()}" for case in dataset for code in case.gold.get(task, ())}
        written = set((release / name).read_text().splitlines())
        # Today's edition has subdivided three padded diagnoses, which are read without their padding.
        assert len(written - pairs) == (3 if task == "diagnoses" else 0)
        assert pairs - written == {line.removesuffix("xx") for line in written - pairs}
