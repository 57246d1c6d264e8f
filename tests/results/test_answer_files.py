import pandas as pd
import pytest

from runner.cases import Dataset
from runner.cases.layout import Layout
from runner.errors import InputError
from runner.results.answer_files import check_not_notes, read_answers


def read(tmp_path, content, columns=None, long=False):
    (tmp_path / "answers").write_text(content)
    return [
        (each.id, each.model, each.content)
        for each in read_answers(tmp_path / "answers", Layout.of(columns, long))
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,text,prediction\n1,Wheeze,J45\n", "both 'text' and 'prediction'.*--columns text=prediction"),
        ("id,answer,response\n1,J45,J44\n", "both 'answer' and 'response'"),
        ("id,output,label\n1,J45,Asthma\n2,R21,Rash\n", "field 'label'.*If it is gold"),
        ("id,model,output,label\n1,m,J45,J45\n1,n,J44,J45\n2,m,R21,R21\n", "field 'label'"),
    ],
)
def test_columns_in_doubt_are_named(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "columns", "expected"),
    [
        ("id,_text,prediction,_label\n1,Wheeze,J45,J44\n", None, "J45"),
        ("id,text,prediction,label\n1,Wheeze,J45,J44\n", "text=prediction,ignore=label", "J45"),
        ("id,text,prediction\n1,J44,J45\n", "text=text", "J44"),
        ("id,text,predicted\n1,Asthma,J44\n", "codes=predicted", ("J44",)),
        ("Visit,First,Second\n1,J44,R21\n", "id=Visit,codes=First,codes=Second", ("J44", "R21")),
    ],
)
def test_a_chosen_column_leaves_no_doubt(tmp_path, caplog, content, columns, expected):
    assert read(tmp_path, content, columns) == [("1", None, expected)]
    assert not caplog.text


@pytest.mark.parametrize(("column", "field"), [("predicted", "codes"), ("model_output", "text")])
def test_text_beside_another_answer_is_scored_and_said_to_be(tmp_path, caplog, column, field):
    assert read(tmp_path, f"id,{column},text,output_tokens\n1,J44,Asthma,7\n") == [("1", None, "Asthma")]
    assert f"'text' was scored. To score the other, add --columns {field}={column}." in caplog.text


def test_the_notes_are_not_taken_for_answers():
    cases = Dataset.from_cases([{"id": 1, "note": "Wheeze", "diagnoses": "J45"}])
    with pytest.raises(InputError, match=r"row 1: the text is the case's note.*--columns text="):
        check_not_notes(read_answers(pd.DataFrame({"id": [1], "text": ["Wheeze"], "gpt": ["J45"]})), cases)


def test_a_missing_answer_lists_the_columns(tmp_path):
    with pytest.raises(InputError, match=r"found are 'id', 'gpt'\..*--columns text=COLUMN"):
        read(tmp_path, "id,gpt\n1,J45\n")


def test_a_row_for_each_code_or_phrase(tmp_path):
    assert read(tmp_path, "id,model,code\n1,m,J45\n1,n,J44\n2,m,\n1,m,R21\n", long=True) == [
        ("1", "m", ("J45", "R21")),
        ("1", "n", ("J44",)),
        ("2", "m", ()),
    ]
    assert read(tmp_path, "id,text\n1,Asthma\n1,Rash\n", long=True) == [("1", None, "Asthma\nRash")]


def test_a_fence_and_a_row_of_totals_are_no_answers(tmp_path):
    assert read(tmp_path, "```csv\nid,text\n1,J45\nTotal,1\n```\n") == [("1", None, "J45")]


@pytest.mark.parametrize(
    "content", ["id,label,text\n1,m,x\n1,n,x\n", "id,model,label,text\n1,m,m,x\n2,n,n,x\n"]
)
def test_labels_that_name_models(tmp_path, content):
    assert [model for _, model, _ in read(tmp_path, content)] == ["m", "n"]


def test_a_wrapped_list(tmp_path):
    assert read(tmp_path, '{"answers": [{"id": 1, "codes": ["J45"]}]}') == [("1", None, ("J45",))]
