"""Opening text files as people save them: with a BOM, as UTF-16, with CRLF, or gzipped."""

import gzip
import io
import json
from typing import IO

NOT_TEXT = "not UTF-8 or UTF-16 text; save the file as UTF-8"


def is_gzipped(file: io.BufferedReader) -> bool:
    return file.peek(2).startswith(b"\x1f\x8b")


def as_text(file: io.BufferedReader) -> IO[str]:
    """Decode a binary file. Bytes that are not text become surrogates: see `is_text`."""
    stream = gzip.GzipFile(fileobj=file) if is_gzipped(file) else file
    encoding = json.detect_encoding(stream.peek(4))
    return io.TextIOWrapper(stream, encoding, errors="surrogateescape")


def is_text(line: str) -> bool:
    return not any("\ud800" <= char <= "\udfff" for char in line)
