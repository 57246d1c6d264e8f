import hashlib

import pytest

from runner.build.download import fetch
from runner.errors import InputError
from tests.rigs.mirror import mirror

URL = "https://data.invalid/files/map.csv"
BODY = b"code,name\n" * 20_000
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.mark.parametrize("sha256", [SHA256, None])
def test_downloads_once_and_keeps_stdout_clean(tmp_path, monkeypatch, capfd, sha256):
    with mirror(monkeypatch, {URL: BODY}) as asked:
        for _ in range(2):
            assert fetch(URL, sha256, tmp_path / "new" / "map.csv").read_bytes() == BODY
    assert asked == [URL]
    assert capfd.readouterr() == ("", "Downloading map.csv\n")


def test_damaged_file_is_downloaded_again(tmp_path, monkeypatch):
    (tmp_path / "map.csv").write_bytes(BODY[:10])
    with mirror(monkeypatch, {URL: BODY}):
        assert fetch(URL, SHA256, tmp_path / "map.csv").read_bytes() == BODY


@pytest.mark.parametrize(
    ("files", "cut_off", "sha256", "words"),
    [
        ({}, False, SHA256, "status 404"),
        ({URL: b"<html>Sign in</html>"}, False, SHA256, "expected checksum"),
        ({URL: BODY}, True, None, "connection to 127.0.0.1 failed"),
    ],
)
def test_bad_download_leaves_no_file(tmp_path, monkeypatch, files, cut_off, sha256, words):
    with mirror(monkeypatch, files, cut_off=cut_off), pytest.raises(InputError, match=words):
        fetch(URL, sha256, tmp_path / "map.csv")
    assert list(tmp_path.iterdir()) == []


def test_offline_message_says_which_file_to_put_where(tmp_path, monkeypatch):
    with mirror(monkeypatch, {}):
        pass
    with pytest.raises(InputError) as raised:
        fetch(URL, SHA256, tmp_path / "map.csv")
    assert f"Download {URL} by other means, save it as {tmp_path / 'map.csv'}" in str(raised.value)
