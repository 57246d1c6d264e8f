import pytest

from runner.codes import icd10cm, load_vocabulary, normalise


@pytest.fixture(scope="module")
def vocabulary():
    return load_vocabulary("diagnoses")


def test_the_pool_is_exactly_the_official_list_of_codes(vocabulary):
    listed = icd10cm._data_file("code-list*.txt").read_text(encoding="utf-8").split()
    codes = {normalise("diagnoses", entry) for entry in listed if "-" not in entry and not entry.isdigit()}
    assert set(vocabulary.pool.titles) == codes


@pytest.mark.parametrize(
    ("code", "title"),
    [
        ("I10", "Essential (primary) hypertension"),
        ("I50", "Heart failure"),
        ("W19.XXXA", "Unspecified fall, initial encounter"),
        ("T45.515D", "Adverse effect of anticoagulants, subsequent encounter"),
    ],
)
def test_titles(vocabulary, code, title):
    assert vocabulary.title(code) == title


def test_a_seventh_character_that_a_note_rules_out_is_no_code(vocabulary):
    # A patient who died before waking has no later encounter.
    assert vocabulary.is_valid("S06.1X7A")
    assert not vocabulary.is_valid("S06.1X7D")


def test_inclusion_terms_and_includes_notes_are_names(vocabulary):
    assert "high blood pressure" in vocabulary.pool.names["I10"]
    assert "Congestive heart failure NOS" in vocabulary.pool.names["I50.9"]


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("I50.23", ("I00-I99", "I30-I5A", "I50", "I50.2", "I50.23")),
        ("C34.90", ("C00-D49", "C30-C39", "C34", "C34.9", "C34.90")),
        ("D50.9", ("D50-D89", "D50-D53", "D50", "D50.9", "D50.9")),
        ("Z66", ("Z00-Z99", "Z66", "Z66", "Z66", "Z66")),
    ],
)
def test_a_code_lies_in_its_chapter_and_narrowest_block(vocabulary, code, path):
    assert vocabulary.path(code) == path


def test_every_category_has_a_place_in_one_of_22_chapters(vocabulary):
    assert {code[:3] for code in vocabulary.pool.titles} == set(vocabulary.pool.paths)
    assert len({chapter for chapter, _ in vocabulary.pool.paths.values()}) == 22


def test_a_damaged_compiled_pool_is_compiled_again(vocabulary, tmp_path, monkeypatch):
    from runner.folders import home

    names = [path.name for path in (home() / "pools").glob("icd10cm-*.json")]
    (tmp_path / "pools").mkdir()
    for name in names:
        (tmp_path / "pools" / name).write_text('{"format": 1, "tit')
    monkeypatch.setenv("CLIBENCH_HOME", str(tmp_path))
    assert icd10cm.built_in_pool().checksum == vocabulary.pool.checksum


@pytest.mark.parametrize(
    ("written", "code"),
    [
        ("W19.A", "W19.XXXA"), ("W19.XXXXA", "W19.XXXA"), ("s161a", "S16.1XXA"), ("T36.0X5XA", "T36.0X5A"),
        ("I10X", "I10"), ("N40.0XX", "N40.0"), ("I10.XXXA", "I10"), ("N400", "N40.0"), ("X58", "X58"),
        ("I10.9", None), ("W19.1", None), ("XXXXA", None), ("Gout", None),
    ],
)  # fmt: skip
def test_a_code_is_read_whatever_its_placeholders(written, code):
    assert load_vocabulary("diagnoses").read_code(written) == code
