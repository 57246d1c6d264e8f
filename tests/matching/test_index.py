import random

import pytest

from runner.matching.index import Name, NameIndex, Term, compare


def name(code, required, optional=""):
    return Name(code, required, frozenset(required.split()), frozenset(optional.split()))


NAMES = [name("a", "heart failure"), name("b", "kidney failure", "renal"), name("c", "acute heart failure")]


def test_the_name_that_explains_most_and_adds_least_comes_first():
    ranked = NameIndex.of(NAMES).rank([Term("heart"), Term("failure", finds=False)], 5)
    assert [(each.name.code, each.similarity) for each in ranked] == [("a", 1), ("c", pytest.approx(2 / 3))]


def test_within_needs_every_required_term():
    assert [each.code for each in NameIndex.of(NAMES).within({"heart", "failure", "renal"})] == ["a"]
    assert NameIndex.of([]).within({"heart"}) == NameIndex.of([]).rank([Term("heart")], 3) == []


def test_ranking_agrees_with_comparing_each_name():
    chance, words = random.Random(0), list("abcdefgh")
    names = [name(str(n), " ".join(chance.sample(words, 3)), chance.choice(words)) for n in range(60)]
    index = NameIndex.of(names)
    for _ in range(50):
        terms = [Term(word, chance.random(), {chance.choice(words): 0.5}) for word in chance.sample(words, 3)]
        compared = (compare(terms, each) for each in names)
        scores = sorted((each.score for each in compared if each.explained), reverse=True)
        assert [each.score for each in index.rank(terms, 5)] == pytest.approx(scores[:5])


def test_a_cached_index_is_made_once(tmp_path, monkeypatch):
    monkeypatch.setenv("CLIBENCH_HOME", str(tmp_path))
    NameIndex.cached("test", 1, lambda: NAMES)
    assert NameIndex.cached("test", 1, list).within({"kidney", "failure"}) == [NAMES[1]]
    assert NameIndex.cached("test", 2, list).terms == set()


def test_a_codes_names_are_found_by_their_source():
    names = [
        Name(code, "x", frozenset({"x"}), source=source) for code in "ab" for source in ("title", "subtitle")
    ]
    index = NameIndex.of(names)
    assert index.names_of("b", "title") == [names[2]]
    assert index.names_of("c", "title") == []
