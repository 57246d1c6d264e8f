import pytest

from runner.errors import InputError
from runner.results.answer_files import read_answers


def read(tmp_path, content):
    (tmp_path / "answers").write_text(content)
    return [(each.id, each.model, each.content) for each in read_answers(tmp_path / "answers")]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,text,prediction\n1,Wheeze,J45\n", "both 'text' and 'prediction'.*rename 'text' to '_text'"),
        ("id,answer,response\n1,J45,J44\n", "both 'answer' and 'response'"),
        ("id,output,label\n1,J45,Asthma\n2,R21,Rash\n", "field 'label'.*If it is gold"),
        ("id,model,output,label\n1,m,J45,J45\n1,n,J44,J45\n2,m,R21,R21\n", "field 'label'"),
    ],
)
def test_columns_in_doubt_are_named(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, content)


def test_the_advice_works(tmp_path):
    assert read(tmp_path, "id,_text,prediction,_label\n1,Wheeze,J45,J44\n") == [("1", None, "J45")]


def test_text_beside_codes_is_scored_and_said_to_be(tmp_path, caplog):
    assert read(tmp_path, "id,predicted,text\n1,J44,Asthma\n") == [("1", None, "Asthma")]
    assert "both 'text' and 'predicted' could be the answer, and 'text' was scored" in caplog.text


@pytest.mark.parametrize(
    "content", ["id,label,text\n1,m,x\n1,n,x\n", "id,model,label,text\n1,m,m,x\n2,n,n,x\n"]
)
def test_labels_that_name_models(tmp_path, content):
    assert [model for _, model, _ in read(tmp_path, content)] == ["m", "n"]


def test_a_wrapped_list(tmp_path):
    assert read(tmp_path, '{"answers": [{"id": 1, "codes": ["J45"]}]}') == [("1", None, ("J45",))]
