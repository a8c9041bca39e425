"""How commands find a workspace's store folder, and the server that may be running on it.

The hook imports this before every prompt, so it uses only the lightest of the standard library.
"""

import os
import sys
import zlib

SERVER_FILE = "server"  # Holds a running server's URL.
TOKEN_FILE = "token"
_ENDINGS = ("PATH", "PATHEXT", "HOME", "_DIR", "_ROOT", "_VERSION", "_PREFIX", "_TOOLCHAIN")
_NAMES = (
    *("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "USERPROFILE", "PYTEST_ADDOPTS", "APPDATA"),
    *("GOTOOLCHAIN", "GOENV", "GOWORK", "GOROOT"),
)


def default_store(path: str = ".") -> str:
    """`AMBIENT_STORE`, else a folder in the user's state directory for this project.

    The project is the nearest folder upwards that has a store already or is a repository.
    """
    if given := os.environ.get("AMBIENT_STORE"):
        return given
    return store_of(project_of(path))


def project_of(path: str) -> str:
    """The folder whose store `path` uses."""
    folder = start = os.path.realpath(path)
    while not (os.path.isdir(store_of(folder)) or os.path.lexists(os.path.join(folder, ".git"))):
        if folder == (folder := os.path.dirname(folder)):
            return start
    return folder


def store_of(folder: str) -> str:
    if sys.platform == "linux":
        home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        home = os.path.join(home, "ambient-awareness")
    else:
        from platformdirs import user_state_dir

        home = user_state_dir("ambient-awareness", appauthor=False)
    return os.path.join(
        home, f"{os.path.basename(folder)[:40]}-{zlib.crc32(os.fsencode(folder)):08x}"
    )


def program_environ() -> dict[str, str]:
    """The variables that say which programs and packages a command gets. No other is sent on."""
    return {
        name: os.environ[name]
        for name in os.environ
        if name.endswith(_ENDINGS) or name.startswith("PYTHON") or name in _NAMES
    }


def make_store(folder: str) -> None:
    """A new or empty folder becomes the owner's alone. One that holds other things is left so."""
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.listdir(folder):
        return
    try:
        # In a workspace, it must not show as untracked.
        name = os.path.join(folder, ".gitignore")
        with open(name, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write("*\n")
    except OSError:
        pass
    try:  # noqa: SIM105  (contextlib is slow to import)
        os.chmod(folder, 0o700)
    except PermissionError:
        pass


def find_server(store: str) -> tuple[str, str] | None:
    """The URL and token of a server: from the environment, else as it left them in `store`.

    One that was killed leaves them behind, so it may not answer.
    """
    url = os.environ.get("AMBIENT_URL") or _read(store, SERVER_FILE)
    token = os.environ.get("AMBIENT_TOKEN") or _read(store, TOKEN_FILE)
    return (url, token) if url and token else None


def _read(store: str, name: str) -> str | None:
    try:
        with open(os.path.join(store, name), encoding="utf-8") as file:
            return file.read(4096).strip()
    except (OSError, UnicodeError):
        return None
