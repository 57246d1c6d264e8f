import csv
import io

import pytest

from runner.cases.delimited import csv_rows
from runner.errors import InputError


def notes(text):
    return [row["note"] for _, row in csv_rows(text, "a.txt")]


@pytest.mark.parametrize("written", [['"Dizzy" since noon'], ['"Dizzy', "Rash", 'A 2"'], ['"Dizzy', "Rash"]])
def test_quotes_in_a_tab_separated_file_with_no_quoting_are_text(written):
    rows = "".join(f"{name}\t{note}\tR42\n" for name, note in zip("xyz", written, strict=False))
    assert notes(f"id\tnote\tdiagnoses\n{rows}") == written


def test_stray_quotes_never_join_rows_in_silence():
    with pytest.raises(InputError, match="line 2: a quote that opens here is closed on line 4"):
        notes('id,note,diagnoses\nb9,"Dizzy,R42\nb10,Rash,R21\nb11,A cut of 2",S61\n')


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "note", ['"Dizzy" since noon', "Fever{0} cough\nNo rash{0} no pain", "Na{0}K\n140{0}4{0}"]
)
def test_cells_that_are_quoted_rightly_stay_whole(delimiter, note):
    rows = [["id", "note", "diagnoses"], [1, note.format(delimiter), "R42"]]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    assert notes(text.getvalue()) == [rows[1][1]]
