"""Which branch is checked out, and in which repositories on the forge its pull request may be."""

import os
import re
from collections.abc import Collection
from os.path import join
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ambient_awareness.actors.sources.worktree.config import GitConfig, load_config, usual_files
from ambient_awareness.actors.sources.worktree.layout import Layout, discover
from ambient_awareness.actors.sources.worktree.paths import readable, signature
from ambient_awareness.actors.sources.worktree.safe_open import read_optional
from ambient_awareness.config.tables import Forge

_HEADS = b"refs/heads/"
_MAX_BASES = 3
_REMOTE = re.compile(
    r"(?:(?:https?|git|ssh|git\+ssh)://(?:[^/]*@)?(?P<host>[^/:@]+)(?::\d*)?/"
    r"|(?:[^/:]*@)?(?P<ssh_host>[^/:@]+):/?)"
    r"(?P<name>\w[\w-]*/(?!\.\.?(?:\.git)?/?$)[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)


class Target(NamedTuple):
    """Repositories are `owner/name`. `number` is that of a pull request that was checked out."""

    branch: str
    repository: str  # Where the branch is pushed.
    names: tuple[str, ...] = ()  # What it may be called there.
    bases: tuple[str, ...] = ()  # Those of the other remotes.
    number: int | None = None


def hosts_of(forge: Forge) -> frozenset[str]:
    """What remotes call the forge: `api.github.com` serves the repositories of `github.com`."""
    host = urlsplit(forge.url).hostname or ""
    site = host.removeprefix("api.")
    return frozenset(map(str.lower, (host, site, f"ssh.{site}", f"www.{site}", *forge.hosts)))


def repository_at(url: str, hosts: Collection[str]) -> str | None:
    found = _REMOTE.fullmatch(url)
    is_ours = found and (found["host"] or found["ssh_host"]).lower() in hosts
    return found["name"] if found and is_ours else None


class Clone:
    """A workspace's repository. The config is parsed again only when it has changed."""

    def __init__(self, path: Path, hosts: Collection[str]) -> None:
        self._path, self._hosts = os.fsencode(path), hosts
        self._common_dir = b""
        self._version: object = None
        self._config = GitConfig([])
        self._pushed_refs: list[bytes] = []

    def target(self, reported: str | None) -> Target | None:
        """`reported` is the git source's branch, for a repository whose refs are in no files."""
        layout = discover(self._path)
        self._common_dir = layout.common_dir if layout else b""
        if layout is None or not (branch := _branch(layout, reported)):
            return None
        version = layout, branch, [signature(each) for each in usual_files(layout)]
        if version != self._version:
            self._config, self._version = load_config(layout), version
        get, section = self._config.get, b"branch." + branch
        upstream, merge = get(section + b".remote"), get(section + b".merge")
        if upstream == b".":
            upstream = merge = b""
        remotes = self._remotes()
        if pull := re.fullmatch(rb"refs/pull/(\d{1,9})/head", merge):
            base = self._repository(upstream)
            return Target(readable(branch), base, number=int(pull[1])) if base else None
        fallback = remotes[0] if len(remotes) == 1 else b"origin"
        remote = get(section + b".pushremote") or get(b"remote.pushdefault") or upstream or fallback
        if not (repository := self._repository(remote)):
            return None
        names, tracked = [branch], merge.removeprefix(_HEADS)
        # A branch that was started from the trunk tracks it, and is not pushed to it.
        if (
            remote == upstream
            and tracked
            and not (remote in remotes and self._is_trunk(merge, remote))
        ):
            names.insert(0, tracked)
        self._pushed_refs = [b"refs/remotes/%s/%s" % (remote, name) for name in names]
        bases = dict.fromkeys(filter(None, map(self._repository, remotes)))
        return Target(
            readable(branch),
            repository,
            tuple(dict.fromkeys(map(readable, names))),
            tuple(each for each in bases if each != repository)[:_MAX_BASES],
        )

    def pushes(self) -> object:
        """A value that changes when the last target's branch is pushed."""
        return [read_optional(join(self._common_dir, ref)) for ref in self._pushed_refs]

    def has_been_at(self, branch: str, commit: str) -> bool:
        """Whether the branch, or its copy of the remote's, is or once was at this commit."""
        refs = [_HEADS + os.fsencode(branch), *self._pushed_refs]
        files = [join(self._common_dir, place, ref) for ref in refs for place in (b"", b"logs")]
        return any(commit.encode() in read_optional(each) for each in files)

    def _remotes(self) -> list[bytes]:
        found = (re.fullmatch(rb"remote\.(.+)\.url", key) for key, _ in self._config.settings)
        names = {each[1] for each in found if each}
        return sorted(names, key=lambda name: (name != b"upstream", name != b"origin", name))

    def _repository(self, remote: bytes) -> str | None:
        """`remote` is a name or, as git allows, a URL."""
        url = next(iter(self._config.every(b"remote.%s.url" % remote)), remote)
        rewrites = [
            (len(short), key[len(b"url.") : -len(b".insteadof")] + url[len(short) :])
            for key, short in self._config.settings
            if key.startswith(b"url.") and key.endswith(b".insteadof") and url.startswith(short)
        ]
        return repository_at(readable(max(rewrites)[1] if rewrites else url), self._hosts)

    def _is_trunk(self, ref: bytes, remote: bytes) -> bool:
        head = read_optional(join(self._common_dir, b"refs/remotes", remote, b"HEAD")).strip()
        default = head.removeprefix(b"ref: refs/remotes/%s/" % remote)
        return ref.removeprefix(_HEADS) in (default, b"main", b"master", b"develop", b"trunk")


def _branch(layout: Layout, reported: str | None) -> bytes | None:
    for name in (b"HEAD", b"rebase-merge/head-name", b"rebase-apply/head-name"):
        ref = read_optional(join(layout.git_dir, name)).strip().removeprefix(b"ref: ")
        if ref == _HEADS + b".invalid":  # What a reftable leaves in `HEAD`.
            return os.fsencode(reported) if reported else None
        if ref.startswith(_HEADS):
            return ref.removeprefix(_HEADS)
    return None
