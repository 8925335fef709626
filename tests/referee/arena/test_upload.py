import os
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upcard.v1.arena_pb2 import SubmitRequest
from upcard_referee.arena import upload
from upcard_referee.arena.errors import BadRequestError, OverLimitError
from upcard_referee.arena.folder import uploaded_entry
from upcard_referee.arena.upload import Unpacker, checked_path, pieces
from upcard_referee.bots.files import copy_code
from upcard_referee.bots.spec import parse_bot


def unpack(folder, stream, size=10**7):
    folder.mkdir(exist_ok=True)
    unpacker = Unpacker(folder, upload.UploadLimits(size, size))
    for piece in stream:
        unpacker.add(piece)
    return folder


def test_files_arrive_whole_with_the_digest_that_a_run_gives_them(tmp_path):
    contents = {"bot.py": b"", "a/b c/é.bin": os.urandom(600_000), "a.txt": b"x" * 2**18}
    for name, content in contents.items():
        (tmp_path / "bot" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "bot" / name).write_bytes(content)
    got = unpack(tmp_path / "got", pieces({name: tmp_path / "bot" / name for name in contents}))
    assert {name: (got / name).read_bytes() for name in contents} == contents
    assert (
        uploaded_entry(got).digest
        == copy_code(parse_bot(str(tmp_path / "bot")), tmp_path / "copy").entry.digest
    )


@pytest.mark.parametrize(
    "path",
    ["..", "../x", "a/../../x", "/x", "a//x", "a/", ".", "..\\x", "C:/x", "a\0", "a\n", "x" * 256,
     "a/" * 300 + "x"],
)  # fmt: skip
def test_a_path_that_could_escape_is_refused_before_anything_is_written(tmp_path, path):
    with pytest.raises(BadRequestError):
        unpack(tmp_path / "got", [SubmitRequest(path=path)])
    assert list(tmp_path.rglob("*")) == [tmp_path / "got"]


@given(st.text("./\\a :", min_size=1, max_size=8))
def test_an_allowed_path_is_its_own_plain_form(name):
    try:
        path = checked_path(name)
    except BadRequestError:
        return
    assert os.path.normpath(f"/bot/{path}") == f"/bot/{name}"


@pytest.mark.parametrize(
    "stream",
    [
        [SubmitRequest(path="a"), SubmitRequest(path="a")],
        [SubmitRequest(path="a"), SubmitRequest(path="a/b")],
        [SubmitRequest(path="a/b"), SubmitRequest(path="a")],
        [SubmitRequest(data=zlib.compress(b"no path"))],
        [SubmitRequest(path="a", data=b"not zlib")],
        [SubmitRequest(path="a", data=zlib.compress(b"cut short")[:-2])],
    ],
)
def test_a_malformed_upload_is_refused(tmp_path, stream):
    with pytest.raises(BadRequestError):
        unpack(tmp_path, stream)


@pytest.mark.parametrize(
    ("limit", "piece", "words"),
    [
        (None, SubmitRequest(data=zlib.compress(os.urandom(45))), "compressed"),
        (None, SubmitRequest(data=zlib.compress(bytes(50))), "unpacked"),
        ("FILES", SubmitRequest(path="d/" * 120 + "x"), "files and folders"),
        ("PIECE_BYTES", SubmitRequest(data=zlib.compress(bytes(10**6))), "unpacks to over"),
    ],
)
def test_each_limit_stops_an_upload_as_it_is_passed(tmp_path, monkeypatch, limit, piece, words):
    if limit:
        monkeypatch.setattr(upload, limit, 100)
    with pytest.raises(OverLimitError, match=words):
        unpack(tmp_path, [SubmitRequest(path="a"), piece, piece, piece], 10**7 if limit else 100)
    assert (tmp_path / "a").stat().st_size <= 100
