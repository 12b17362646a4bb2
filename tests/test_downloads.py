import hashlib

import pytest

from outdomain import OutdomainError
from outdomain.downloads import cached_path, locate
from outdomain.files import atomic, digest
from outdomain.settings import Download

CONTENT = b"belt slips\n"


@pytest.fixture
def source(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTDOMAIN_CACHE", str(tmp_path))
    replies = []
    server = serve(lambda *_: replies.pop(0))
    return Download(url=f"{server.url}/wear.txt", sha256=hashlib.sha256(CONTENT).hexdigest()), replies


def test_a_file_is_fetched_once_and_again_if_corrupted(source):
    download, replies = source
    replies += [(200, CONTENT)] * 2
    assert locate(download).read_bytes() == locate(download).read_bytes() == CONTENT
    assert len(replies) == 1
    cached_path(download).write_bytes(b"bit rot")
    assert locate(download).read_bytes() == CONTENT


def test_a_short_download_is_never_kept(source):
    download, replies = source
    replies.append((200, CONTENT[:4]))
    with pytest.raises(OutdomainError, match="SHA-256"):
        locate(download)
    assert not list(cached_path(download).parent.iterdir())


def test_without_the_network_the_message_says_where_to_put_the_file(source):
    download, replies = source
    replies.append((503, b""))
    with pytest.raises(OutdomainError, match=f"save it as {cached_path(download)}"):
        locate(download)
    cached_path(download).write_bytes(CONTENT)
    assert locate(download).read_bytes() == CONTENT


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    with atomic(tmp_path / "model", folder=True) as partial:
        (partial / "old").touch()
    before = digest(tmp_path / "model")
    with pytest.raises(KeyError), atomic(tmp_path / "model", folder=True) as partial:
        (partial / "new").touch()
        raise KeyError
    assert digest(tmp_path / "model") == before
    with atomic(tmp_path / "model", folder=True) as partial:
        (partial / "new").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "new"]
