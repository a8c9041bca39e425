"""The live page. Without the token it is only a form, which then fetches the rest."""

import base64
import hashlib
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ambient_awareness.awareness import Awareness
from ambient_awareness.server.messages import profile_of, user_of

_STYLE, _SCRIPT, _PANELS = (
    files("ambient_awareness.server").joinpath(f"live_page.{kind}").read_text("utf-8")
    for kind in ("css", "js", "html")
)
_FORM = """<form id="sign-in"><h1>Ambient awareness</h1>
<label>Token <input id="token" type="password" autocomplete="off" required autofocus></label>
<button>Sign in</button>
<p id="hint" role="status">It is AMBIENT_TOKEN, or in the file “token” in the store folder.</p>
</form>"""


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


_HEADERS = {
    "content-security-policy": (
        f"default-src 'none'; script-src {_hash(_SCRIPT)}; style-src {_hash(_STYLE)}; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "referrer-policy": "no-referrer",
}


def _document(body: str, status: int) -> Response:
    return HTMLResponse(
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Ambient awareness</title><style>{_STYLE}</style>"
        f'<script type="module">{_SCRIPT}</script></head><body>{body}</body></html>',
        status,
        _HEADERS,
    )


def sign_in() -> Response:
    return _document(_FORM, 401)


def page_routes(aware: Awareness) -> list[Route]:
    async def page(request: Request) -> Response:
        user_of(request)
        profile_of(request)
        return _document(_PANELS.replace("CEILING", str(aware.state.settings.max_tokens)), 200)

    return [Route("/", page)]
