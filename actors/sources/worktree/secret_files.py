"""Which files hold secrets, by their names, and how `.env` and its kin are read."""

import io
import re

from dotenv.parser import parse_stream

_ENV = re.compile(r"\.(env(rc)?|flaskenv|dev\.vars)([._-].+|~)?|.+\.env")
_TEMPLATE = re.compile(r"(^|[._-])(example|sample|template|tmpl|tpl|dist|schema)s?($|[._-])")
_SECRETS = re.compile(
    r"(.*/)?("
    r"[^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|ovpn|secrets?|kubeconfig)"
    r"|[^/]*\.(tfvars|tfstate)(\.json)?|id_(rsa|dsa|ecdsa|ed25519)[^/.]*|kubeconfig[^/.]*"
    r"|[._](npmrc|yarnrc\.yml|pypirc|netrc|pgpass|my\.cnf|htpasswd|s3cfg|boto|vault[_-]\w+)"
    r"|([^/]*[._-])?(secrets?|credentials?|kubeconfig|service[_-]?account)"
    r"(([._-][^/]*)?\.(json|ya?ml|toml|ini|cfg|conf|txt|xml|csv|properties))?"
    r"|auth\.json|\.kube/config|\.docker/config\.json|\.?secrets/[^/.]+(\.txt)?"
    r")(~|\.(bak|backup|old|orig))?"
)
_KEY = re.compile(r"[A-Za-z_][\w.-]{0,79}")
_BACKTICKED = re.compile(r"(?m)^([\w .-]+=) *`([^`]*)`")  # Node's form of a value of many lines


def holds_secrets(name: str) -> bool:
    """Whether a path is, by its name, a file whose lines must never be shown."""
    path = name.lower().replace("\\", "/")
    return is_env(path.rpartition("/")[2]) or bool(_SECRETS.fullmatch(path))


def is_showable(data: bytes) -> bool:
    """Whether it is text, with no private key in it."""
    return b"\0" not in data and b"PRIVATE KEY-----" not in data


def is_env(name: str) -> bool:
    return bool(_ENV.fullmatch(name)) and not _TEMPLATE.search(name)


def env_values(text: str) -> dict[str, str]:
    text = _BACKTICKED.sub(lambda found: found[1] + found[2].encode().hex(), text)
    values, follows_stray = {}, False
    for key, value, _, is_error in parse_stream(io.StringIO(text, newline=None)):
        if key and value is not None and _KEY.fullmatch(key):
            # Where its quotes are missing or broken, base64's last line looks like `name=`.
            is_doubtful = follows_stray or key not in (key.upper(), key.lower())
            if value.strip("=\"'") or not is_doubtful:
                values[key] = value
        follows_stray = is_error or (key is not None and value is None)
    return values
