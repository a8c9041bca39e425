"""How the commands word an error, and text from outside."""

import re

# Also in a URL that was given where a path belongs, and so has lost a slash.
_PASSWORD = re.compile(r"(?i)(postgres[\w+]*:/+[^:/@\s]*:)(?!PASSWORD@)\S*(?=@)|(password=)[^&\s]+")


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def without_password(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)


def one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
