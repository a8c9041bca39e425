"""Opening text files as people save them: with a BOM, as UTF-16, with CRLF, or gzipped."""

import codecs
import gzip
import io
from typing import IO

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def is_gzipped(file: io.BufferedReader) -> bool:
    return file.peek(2).startswith(b"\x1f\x8b")


def as_text(file: io.BufferedReader) -> IO[str]:
    """Decode a binary file. Bytes that are not text become surrogates: see `is_text`."""
    stream: io.BufferedReader | gzip.GzipFile = file
    if is_gzipped(file):
        stream = gzip.GzipFile(fileobj=file)
    start = stream.peek(4)[:4]
    encoding = next((name for bom, name in _BOMS if start.startswith(bom)), None)
    if encoding is None and b"\0" in start[:2]:
        encoding = "utf-16-be" if start.startswith(b"\0") else "utf-16-le"
    return io.TextIOWrapper(stream, encoding or "utf-8-sig", errors="surrogateescape")


NOT_TEXT = "not UTF-8 or UTF-16 text; save the file as UTF-8"


def is_text(line: str) -> bool:
    return not any("\ud800" <= char <= "\udfff" for char in line)
