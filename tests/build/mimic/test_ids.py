import pytest

from runner.build.mimic.ids import read_ids
from runner.errors import InputError


@pytest.mark.parametrize(
    "data",
    [
        b"21\n22\n21\n",
        b"21, 22",
        b"21 22\r\n\r\n",
        b"\xef\xbb\xbfHADM_ID\r21.0\r22.0\r",
        b"My cohort\n\nid;hadm_id\n1;21\n;\n2;22\n",
        b'text,hadm_id\n"a,\nb",21\nc,22\n',
        "hadm_id\tx\n21\ta\n22\tb\n".encode("utf-16"),
        b'[21, "22"]',
        b'{"hadm_id": [21, 22]}',
        b'[{"hadm_id": 21, "output": ["a"]}, {"hadm_id": 22}]',
        b'{"id": "21"}\n{"id": "22"}\n',
    ],
)
def test_ids_as_people_save_them(tmp_path, data):
    (tmp_path / "ids").write_bytes(data)
    assert read_ids(tmp_path / "ids") == {21, 22}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "holds no hadm_id"),
        (b"hadm_id\n21\n2.2E+07\n", "line 3: expected a hadm_id"),
        (b"1,21\n2,22\n", "none is headed hadm_id"),
        (b"subject_id\n21\n", "line 1: expected a hadm_id"),
        (b"[21,", "broken JSON"),
        (b'[{"stay": 21}]', "entry 1"),
        (b"PK\x03\x04\x00", "not text"),
    ],
)
def test_unclear_ids_are_refused(tmp_path, data, cause):
    (tmp_path / "ids").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_ids(tmp_path / "ids")
