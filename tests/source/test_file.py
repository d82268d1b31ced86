"""Bytes become the same text however they were saved, and offsets become rows and columns."""

import io
from pathlib import Path

import pytest

from keylint.findings import Position
from keylint.source.errors import NotAnalysedError, UnreadableError
from keylint.source.file import MAX_CODE_SIZE, read_source, read_stream, source_from_text

TEXT = "# coding: {}\né = 'ü'\n\tx = 1\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("declared", "encoding"), [("utf-8", "utf-8"), ("utf-8", "utf-8-sig"), ("latin-1", "latin-1")])
def test_encodings_and_line_ends(write, line_end, declared, encoding):
    text = TEXT.format(declared)
    source = read_source(write("sub/ñ.py", text.replace("\n", line_end).encode(encoding)))
    assert (source.filename, source.text) == ("sub/ñ.py", text)
    assert source.place(text.index("ü"), text.index("x")).location == Position(2, 6)


def test_only_line_feeds_end_a_row():
    source = source_from_text("a\x0cb\u2028c\nd", Path("a.py"))
    assert source.place(4, 7).location == Position(1, 5)
    assert source.place(4, 7).end_location == Position(2, 2)
    assert all(source.offset(None, source.place(i, i).location) == i for i in range(8))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a\nb\nc = '\xff'\n", "byte 0xff on line 3"),
        (b"# coding: klingon\n", "klingon"),
        (b"# coding: rot13\n", "rot13"),
        ("x = 1".encode("utf-16"), "cannot decode"),
    ],
)
def test_undecodable_bytes_name_the_cause(write, data, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_source(write("a.py", data))


def test_a_huge_file_is_refused_without_being_read(write):
    path = write("a.py")
    with path.open("wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(NotAnalysedError, match="10 MB"):
        read_source(path)


def test_a_stream_is_read_no_further_than_the_limit():
    stream = io.BytesIO(bytes(3 * MAX_CODE_SIZE))
    with pytest.raises(NotAnalysedError):
        read_stream(stream, Path("a.py"))
    assert stream.tell() < 2 * MAX_CODE_SIZE
