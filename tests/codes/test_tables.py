import pytest

from runner.codes.tables import alternatives, read_table


def test_a_table_must_say_who_labelled_it(tmp_path):
    table = tmp_path / "names.tsv"
    table.write_bytes(b"# Model-labelled names.\r\n\r\n# A comment\r\nI10\thypertension | high bp\r\n")
    [(code, names)] = read_table(table)
    assert (code, alternatives(names)) == ("I10", ["hypertension", "high bp"])
    table.write_text("I10\thypertension\n")
    with pytest.raises(ValueError, match="model-labelled"):
        read_table(table)


def test_a_table_may_credit_a_person(tmp_path):
    table = tmp_path / "names.tsv"
    table.write_text("# Names, labelled by our coding office.\nI10\n")
    assert read_table(table, columns=2) == [("I10", "")]
