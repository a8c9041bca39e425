"""One HTML document from the small files in this folder. It loads nothing else."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


class Document(NamedTuple):
    head: str
    body: str
    policy: str  # Only its own script and style may run.

    def html(self, data: str = "") -> str:
        parts = f"<head>{self.head}</head><body>{self.body}{data}</body>"
        return f'<!doctype html><html lang="en">{parts}</html>'


@cache
def document(name: str) -> Document:
    """From `NAME.html`, `NAME.css`, and `NAME.js` with the modules that it imports."""
    script = "\n".join(_modules(f"{name}.js", {}).values())
    style = _read("page.css") + _read(f"{name}.css")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        f"base-uri 'none'; form-action 'none'"
    )
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        '<link rel="icon" href="data:,"><title>Ambient awareness</title>'
        f'<style>{style}</style><script type="module">{script}</script>'
    )
    return Document(head, _read(f"{name}.html"), policy)


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """Each after those that it imports. They share one scope, so no two may use one name."""
    source = _read(name)
    for imported in _IMPORT.findall(source):
        if imported not in found:
            _modules(imported, found)
    found[name] = _EXPORT.sub("", _IMPORT.sub("", source))
    return found


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
