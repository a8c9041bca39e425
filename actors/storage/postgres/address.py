"""A store's URL. No text that comes from here has its password."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.events.masking import MASK

_URL = re.compile(
    r"(?i:postgres(?:ql)?)(?:\+\w+)?://(?:(?P<user>[^@/:]*)(?::(?P<password>[^@/]*))?@)?"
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
        if (found := _URL.fullmatch(given.strip())) is None:
            raise StoreError(
                "a store is a folder, or a URL like postgresql://USER:PASSWORD@HOST:PORT/DATABASE; "
                "in a password, write @ as %40, / as %2F and % as %25"
            )
        pairs = [each.partition("=") for each in (found["query"] or "").split("&") if each]
        schema = unquote({key: value for key, _, value in pairs}.get("schema", "ambient"))
        if not re.fullmatch(r"[\w-]{1,63}", schema, re.ASCII):
            raise StoreError("the store's schema must be 1 to 63 letters, digits, _ or -")
        user, password, where = found["user"] or "", found["password"], found["where"]
        login = f"{user}:{password}@" if password else user and f"{user}@"
        query = "&".join("".join(each) for each in pairs if each[0] != "schema")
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
