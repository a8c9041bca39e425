"""Pieces that, repeated, start a search again and again without ever finishing it."""

PIECES = [
    *("a", "a.", "a-", "A1", " ", "\\", '"', "-", "://", "://a:", "://a:/", "@", "a@tcp"),
    *("token", "token=", "token: ", 'token="', "token=\\", "token=f(", "token>", "key_", "pw "),
    *("api_key ", "token:a ", "password ", "--token ", "password: a b ", "PASSWORD=a "),
    *("token='a1 ", "auth=('", "Authorization: ", "Bearer "),
    *("curl -", "mysql -x ", "docker login -", "http -", "Cookie: a", "sk-", "sk-a-", "eyJ"),
    *(
        "eyJaaaaaaaa-",
        "M1-",
        "1:A",
        "ghp_",
        "-----BEGIN ",
        "kind: Secret\ndata:\n",
        "token=a1b2c3 ",
    ),
    *("\x1b[", "\x1b]", "\x1b[1", "\x1b]8;;a", "\r", "1%\r", "1\r", "a\b", "\u200b", "\x9d"),
]


def hostile(piece: str, length: int) -> str:
    """It ends in words that get it past each quick check."""
    return piece * (length // len(piece)) + " -x @ A1b2C3d4E5f6G7h8I9j0 --token"
