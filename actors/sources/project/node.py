"""A Node project: its scripts, and its declarations against what is installed."""

import re
from functools import lru_cache
from pathlib import Path

from ambient_awareness.actors.sources.project.disk import (
    LOCK_SIZE,
    Disk,
    Table,
    string,
    strings,
    table,
)
from ambient_awareness.actors.sources.project.findings import (
    MAX_CHECKED,
    Commands,
    Findings,
    commands_among,
    summarise,
)
from ambient_awareness.actors.sources.project.members import MAX_MEMBERS, members_of
from ambient_awareness.actors.sources.project.node_modules import PACKAGE_NAME, Modules, Package
from ambient_awareness.actors.sources.project.other_managers import (
    LOCKS,
    describe_runtime,
    other_installer,
    see,
)
from ambient_awareness.actors.sources.project.programs import pinned_in, resolve
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.workspace import Packages, Runtime

_LOCKS = LOCKS["node"]


def read_node(disk: Disk, folder: Path) -> Findings:
    faults = len(disk.unreadable)
    manifest = disk.json(folder / "package.json")
    if sign := other_installer(disk, folder, "node"):
        return Findings(runtime=Runtime(name="node", unknown=see(sign)))
    members = node_members(disk, folder, manifest)
    manifests = {folder: manifest}
    manifests |= {each: disk.json(each / "package.json") for each in members[:MAX_MEMBERS]}
    whole = len(members) <= MAX_MEMBERS and len(disk.unreadable) == faults
    root, top = _monorepo_of(disk, folder) or (folder, manifest)
    manager, lock = _manager(disk, root, top)

    runtime = describe_node(disk, folder, string(manifest, "engines", "node"))
    if manager == "bun" and (runtime.fault or runtime.unknown):  # It needs no Node.
        runtime = Runtime(name="bun")
    modules = Modules(disk, folder)
    if modules.whole:
        packages, direct = _check(modules, manifests, _overridden(disk, root, top))
        if lock and direct and not packages.lacks and modules.differs_from(lock, direct):
            is_newer = disk.is_newer(lock, next(iter(direct.values())).place)
            packages = evolve(packages, stale_lock=lock.name, lock_is_newer=is_newer)
        if packages.lacks or packages.mismatched or packages.stale_lock:
            # `npm ci` refuses a lock that the manifest has moved on from.
            is_clean = manager == "npm" and lock and _is_locked(disk, lock, manifests)
            packages = evolve(packages, install="npm ci" if is_clean else f"{manager} install")
        runtime = evolve(runtime, packages=evolve(packages, whole=packages.whole and whole))
    scripts = {each: _scripts(its, manager) for each, its in manifests.items()}
    return Findings(scripts.pop(folder), scripts, runtime, manager, [manager])


def node_members(disk: Disk, folder: Path, manifest: Table) -> list[Path]:
    globs = strings(manifest, "workspaces") + strings(manifest, "workspaces", "packages")
    # The one list that is needed of this file does not justify loading a YAML parser.
    listed = r"^packages:[ \t]*(\[[^\]]*\]|.*(?:\n(?:[ \t#-].*)?)*+)"
    if block := disk.search(folder / "pnpm-workspace.yaml", listed):
        words = re.findall(r"""[^\s'",\[\]]+""", re.sub(r"#.*", "", block))
        globs = [word for word in words if word != "-"]
    return members_of(disk, folder, globs, "package.json")


def _monorepo_of(disk: Disk, folder: Path) -> tuple[Path, Table] | None:
    """The root and manifest of the monorepo that this folder is a member of."""
    if disk.first(folder, *_LOCKS) or not (lock := disk.nearest(folder, *_LOCKS)):
        return None
    manifest = disk.json(lock.parent / "package.json")
    return (lock.parent, manifest) if folder in node_members(disk, lock.parent, manifest) else None


def _manager(disk: Disk, root: Path, manifest: Table) -> tuple[str, Path | None]:
    named = string(manifest, "packageManager").partition("@")[0]
    named = named or string(manifest, "devEngines", "packageManager", "name")
    if named in _LOCKS.values():
        return named, disk.first(root, *(lock for lock in _LOCKS if _LOCKS[lock] == named))
    if lock := disk.first(root, *_LOCKS):
        return _LOCKS[lock.name], lock
    if disk.has(root, ".yarnrc.yml"):
        return "yarn", None
    return "pnpm" if disk.has(root, "pnpm-workspace.yaml") else "npm", None


def _scripts(manifest: Table, manager: str) -> Commands:
    scripts = table(manifest, "scripts")
    names = [name for name in scripts if "no test specified" not in string(scripts, name)]
    # `bun test`, `bun build` and `yarn check` are the managers' own commands, and not the scripts.
    direct = {"npm": "test|start", "bun": "$^"}.get(manager, r"(?!check|run)\S+")
    return {
        purpose: re.sub(rf" run (?=(?:{direct})$)", " ", text)
        for purpose, text in commands_among(names, f"{manager} run").items()
    }


def describe_node(disk: Disk, folder: Path, allowed: str = "") -> Runtime:
    program = resolve(disk, "node", "node", folder)
    version = _version(disk, disk.real(program.path)) if program and program.path else None
    runtime = describe_runtime(disk, folder, "node", program, version)
    if not version or runtime.unknown:
        return runtime
    pin = disk.first(folder, ".nvmrc", ".node-version")
    ranges = [allowed, *(pinned_in(disk, pin)[:1] if pin else ())]
    return evolve(runtime, needs=next((r[:60] for r in ranges if _is_outside(version, r)), None))


def _version(disk: Disk, program: Path) -> str | None:
    if disk.is_script(program) or program.stem not in ("node", "nodejs"):
        return None
    header = disk.text(program.parent.parent / "include/node/node_version.h")
    parts = re.findall(r"#define NODE_(?:MAJOR|MINOR|PATCH)_VERSION (\d+)", header)
    return ".".join(parts) if len(parts) == 3 else None


@lru_cache(maxsize=2048)  # A monorepo's members repeat the same few ranges.
def _is_outside(version: str, allowed: str) -> bool:
    """False for what is no range, such as a tag, a path or a URL."""
    if not re.fullmatch(r"[\^~<>=v\d][\w.^~<>=|*+ -]{0,200}", allowed):
        return False
    if not re.fullmatch(r"\d+\.\d+\.\d+", version) or allowed.lstrip("^~") == version:
        return False
    import nodesemver

    try:
        return not nodesemver.make_range(allowed, loose=False).test(version)
    except (ValueError, TypeError, AttributeError):
        return False


def _overridden(disk: Disk, root: Path, manifest: Table) -> set[str]:
    """Names that may be installed at another version than the declared one, and some more."""
    keys = [*table(manifest, "overrides"), *table(manifest, "resolutions")]
    keys += table(manifest, "pnpm", "overrides")
    keys.append(
        disk.search(root / "pnpm-workspace.yaml", r"^overrides:((?:\n(?:[ #].*)?)*+)") or ""
    )
    return set(PACKAGE_NAME.findall(" ".join(keys)))


def _declared(manifest: Table) -> dict[str, str]:
    """Optional packages, which are often for another platform, may be absent."""
    every = table(manifest, "devDependencies") | table(manifest, "dependencies")
    optional = table(manifest, "optionalDependencies")
    return {name: string(spec) for name, spec in every.items() if name not in optional}


def _check(
    modules: Modules, manifests: dict[Path, Table], overridden: set[str]
) -> tuple[Packages, dict[str, Package]]:
    """Also the packages that a lock file would give a version."""
    names: set[str] = set()
    lacks: dict[str, None] = {}
    mismatched: dict[str, tuple[str, str]] = {}
    direct: dict[str, Package] = {}
    whole = True
    for folder, manifest in manifests.items():
        for name, spec in _declared(manifest).items():
            # Plug'n'Play lists an alias under the name that it stands for.
            is_hidden = modules.is_pnp and spec.startswith("npm:")
            if is_hidden or not PACKAGE_NAME.fullmatch(name) or len(names) >= MAX_CHECKED:
                whole = False
                continue
            names.add(name)
            if not (package := modules.find(folder, name)):
                lacks[name] = None
            elif not package.is_own and not spec.startswith("npm:"):
                direct[name] = package
                # It also lists several versions of one package, of which only one was read.
                is_sure = name not in overridden and not modules.is_pnp
                if is_sure and _is_outside(package.version, spec):
                    mismatched[name] = package.version, spec
    return summarise(len(names), whole, lacks, mismatched), direct


def _is_locked(disk: Disk, lock: Path, manifests: dict[Path, Table]) -> bool:
    """Whether npm's lock was made from these declarations."""
    locked = table(disk.json(lock, LOCK_SIZE), "packages")
    return all(
        _declared(table(locked, "/".join(folder.relative_to(lock.parent).parts))) == _declared(each)
        for folder, each in manifests.items()
    )
