"""Where things are: a project, its store, and the config files."""

import os
import sys
import zlib

PROJECT_FILE = ".ambient.toml"
# By kind: XDG's variable, and its default.
_ON_LINUX = {
    "state": ("XDG_STATE_HOME", "~/.local/state"),
    "config": ("XDG_CONFIG_HOME", "~/.config"),
}
KINDS = tuple(_ON_LINUX)
NEEDS_PLATFORMDIRS = sys.platform != "linux"


def user_folder(kind: str) -> str:
    """The library's own `state` or `config` folder.

    Importing platformdirs takes longer than a whole hook or warm brief may. So Linux's one rule is
    here, and elsewhere a hook is handed the answers.
    """
    if handed := os.environ.get(f"_AMBIENT_{kind.upper()}_FOLDER"):
        return handed
    if NEEDS_PLATFORMDIRS:
        from platformdirs import PlatformDirs

        return str(getattr(PlatformDirs("ambient-awareness", appauthor=False), f"user_{kind}_dir"))
    variable, default = _ON_LINUX[kind]
    home = os.environ.get(variable, "")
    if not os.path.isabs(home):  # A relative one would be looked up in the project.
        home = os.path.expanduser(default)
    return os.path.join(home, "ambient-awareness")


def use_folder(kind: str, folder: str) -> None:
    """In this process, and in a daemon that it starts."""
    os.environ[f"_AMBIENT_{kind.upper()}_FOLDER"] = folder


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def project_of(path: str = ".") -> str:
    """The nearest folder upwards that has a store already or is a repository, else `path`."""
    folder = start = os.path.realpath(os.path.expanduser(path))
    while not (os.path.isdir(store_of(folder)) or os.path.lexists(os.path.join(folder, ".git"))):
        if folder == (folder := os.path.dirname(folder)):
            return start
    return folder


def store_of(project: str) -> str:
    """The one that a project has when the user names none."""
    name = f"{os.path.basename(project)[:40]}-{zlib.crc32(os.fsencode(project)):08x}"
    return os.path.join(user_folder("state"), name)


def repository_of(project: str) -> str | None:
    """The git folder that all of a repository's worktrees share."""
    git = os.path.join(project, ".git")
    if not os.path.isfile(git):
        return git if os.path.isdir(git) else None
    with open(git, "rb") as file:
        pointer = os.fsdecode(file.read(4096).removeprefix(b"gitdir: ").rstrip(b"\r\n"))
    above = os.path.dirname(git := os.path.realpath(os.path.join(project, pointer)))
    return os.path.dirname(above) if os.path.basename(above) == "worktrees" else git


def conversations_of(project: str) -> str:
    """What the conversations in a repository leave for each other, whichever store each uses."""
    shared = repository_of(project) or project
    name = os.path.basename(store_of(shared.removesuffix(f"{os.sep}.git")))
    return os.path.join(user_folder("state"), "conversations", name)


def told_log_of(project: str) -> str:
    return os.path.join(conversations_of(project), "told.jsonl")


def find_store(given: str | None = None, path: str = ".") -> str:
    """That `given` by an option, else `AMBIENT_STORE`, else that of the project of `path`.

    It may be a database's URL, with its password.
    """
    named = given or os.environ.get("AMBIENT_STORE")
    return os.path.expanduser(named) if named else store_of(project_of(path))


def only_folder(store: str, command: str) -> str:
    if is_url(store):
        raise ValueError(
            f"`ambient {command}` needs a folder as its store, "
            "but --store or AMBIENT_STORE names a database"
        )
    return store


def store_for(paths: tuple[str, ...], given: str | None) -> str | None:
    """The store of a command that looks at `paths`, which may not exist yet.

    Other folders have none, as a pass over them would replace what it knows of the project's own.
    """
    project = project_of(*paths[:1])
    is_project = [os.path.realpath(os.path.expanduser(each)) for each in paths] in ([], [project])
    return find_store(given, project) if given or is_project else None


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


def make_private(folder: str) -> None:
    """One inside the library's state folder. `makedirs` would give the mode only to the last."""
    if os.path.normpath(folder).startswith(os.path.normpath(user_folder("state")) + os.sep):
        make_private(os.path.dirname(folder))
    os.makedirs(folder, 0o700, exist_ok=True)


def user_config() -> str:
    given = os.environ.get("AMBIENT_CONFIG")
    return absolute(given) if given else os.path.join(user_folder("config"), "config.toml")


def config_layers(project: str | None, given: str | None) -> dict[str, str]:
    """The files that apply, existing or not: the `user`'s, the `project`'s and one `given`.

    A later one wins.
    """
    paths = {
        "user": user_config(),
        "project": project and os.path.abspath(os.path.join(project, PROJECT_FILE)),
        "given": given and absolute(given),
    }
    if paths["project"] in (paths["user"], paths["given"]):
        del paths["project"]  # The user has vouched for it.
    return {origin: path for origin, path in paths.items() if path}


def version_of(path: str) -> str | None:
    """It differs once the file has been changed in any way. `None` if there is none."""
    try:
        info = os.stat(path)
    except OSError:
        return None
    # On Windows, `st_ctime` is when it was made.
    return f"{info.st_ino} {info.st_ctime_ns} {info.st_mtime_ns} {info.st_size}"


def is_url(store: str) -> bool:
    """Whether a store is meant as a database, even if it is misspelt, and not as a folder."""
    store = store.strip().lower()
    scheme, slash, rest = store.partition(":/")
    if slash and len(scheme) > 1 and "/" not in scheme:
        return rest.startswith("/") or scheme.startswith("postgres")
    return store.startswith(("host=", "dbname=", "user=", "password="))
