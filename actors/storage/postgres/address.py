"""A store's URL. No text that comes from here has its password."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.events.masking import MASK

_URL = re.compile(
    r"(?i:postgres(?:ql)?)(?:\+\w+)?://(?:(?P<user>[^@/:?]*)(?::(?P<password>[^@/]*))?@)?"
    r"(?P<where>(?:(?:\[[^]]*\]|[^@/?:,]*)(?::\d*)?,?)*+(?:/[^@?]*)?)(?:\?(?P<query>.*))?"
)
_SECRET_KEYS = ("password", "sslpassword", "oauth_client_secret")


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)  # As libpq takes it.
    schema: str
    shown: str
    secrets: tuple[str, ...] = field(repr=False)

    @staticmethod
    def of(given: str) -> "Address":
        found = _URL.fullmatch(given.strip())
        query = (found and found["query"]) or ""
        pairs = [each.partition("=") for each in query.split("&") if each]
        if found is None or _may_split_a_password(found["password"] or "", pairs):
            raise StoreError(
                "a store is a folder, or a URL like postgresql://USER:PASSWORD@HOST:PORT/DATABASE; "
                "in a password, write @ as %40, / as %2F, & as %26 and % as %25"
            )
        schema = unquote({key: value for key, _, value in pairs}.get("schema", "ambient"))
        if not re.fullmatch(r"[\w-]{1,63}", schema, re.ASCII):
            raise StoreError("the store's schema must be 1 to 63 letters, digits, _ or -")
        user, password, where = found["user"] or "", found["password"], found["where"]
        login = f"{user}:{password}@" if password else user and f"{user}@"
        query = "&".join("".join(each) for each in pairs if each[0] != "schema")
        where += "/" if query and "/" not in where else ""  # Or libpq looks for an @ in the query.
        secrets = [password, *(value for key, _, value in pairs if key in _SECRET_KEYS)]
        return Address(
            url=f"postgresql://{login}{where}{query and '?'}{query}",
            schema=schema,
            shown=f"postgresql://{user and f'{user}@'}{where}?schema={schema}",
            secrets=tuple(form for each in secrets if each for form in (each, unquote(each))),
        )

    def without_secrets(self, text: str) -> str:
        for each in self.secrets:
            text = re.sub(rf"(?<!\w){re.escape(each)}(?!\w)", MASK, text)
        return text


def _may_split_a_password(password: str, pairs: list[tuple[str, str, str]]) -> bool:
    """A piece of it would then be shown, as the name of a host, a database or a parameter."""
    return "password=" in password or any(
        not equals or "@" in key or ("@" in value and key not in ("user", *_SECRET_KEYS))
        for key, equals, value in pairs
    )
