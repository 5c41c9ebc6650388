"""Fetching the Census table, from a server that the test starts on the loopback interface."""

import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from relagg import InputError, load
from relagg.instances.datasets import census

HEADER = census.HEADER_PREFIX.decode() + ",".join(f"v{j}" for j in range(64)) + "\n"
ROWS = "".join(f"{10000 + i}" + f",{i % 2}" * 68 + "\n" for i in range(6))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RELAGG_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("RELAGG_DATA", raising=False)
    monkeypatch.setattr(census, "ROW_COUNT", 6)


@pytest.fixture
def serve_archive(tmp_path):
    """A function that serves a text as the zipped Census table, and returns its URL."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def write_archive(text):
        with zipfile.ZipFile(tmp_path / "census.zip", "w") as archive:
            archive.writestr(census.FILE_NAME, text)
        return f"http://127.0.0.1:{server.server_port}/census.zip"

    yield write_archive
    server.shutdown()
    server.server_close()


def test_fetch_table_makes_the_named_instance_available(serve_archive):
    with pytest.raises(InputError, match="relagg fetch census"):
        load("census:5")
    census.fetch_table(serve_archive(HEADER + ROWS))
    assert load("census:5").codes.shape == (5, 68)


def test_fetch_table_accepts_a_local_text_file(tmp_path):
    path = tmp_path / "local.txt"
    path.write_text(HEADER + ROWS)
    assert census.fetch_table(str(path)).read_text() == path.read_text()


@pytest.mark.parametrize(
    ("text", "message"), [(HEADER + ROWS[:-20], "5 complete rows"), (ROWS, "header")]
)
def test_fetch_table_does_not_cache_an_invalid_table(serve_archive, text, message):
    with pytest.raises(InputError, match=message):
        census.fetch_table(serve_archive(text), show_progress=False)
    assert not list(census.get_cache_path().parent.iterdir())


def test_fetch_table_suggests_a_local_copy_after_a_failed_download(serve_archive):
    with pytest.raises(InputError, match="--from FILE"):
        census.fetch_table(serve_archive("") + ".missing", show_progress=False)
