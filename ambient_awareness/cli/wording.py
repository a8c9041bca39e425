"""How the commands word an error, and text from outside."""


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
