"""Settings from wherever git takes them, odd patterns, and files with a clean filter."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

from ambient_awareness.actors.sources.git.conversion import Attributes
from ambient_awareness.actors.sources.worktree.config import load_config
from ambient_awareness.actors.sources.worktree.errors import NeedsGit, Unreadable
from ambient_awareness.renderers.git import git_lines
from ambient_awareness.renderers.profiles import Audience, profile_named
from ambient_awareness.state import State
from tests.actors.sources.git.test_live import hints, opened
from tests.actors.sources.polling import poll
from tests.actors.sources.real_git import folded

pytestmark = pytest.mark.usefixtures("each_reader")
URL = "https://example.invalid/shop/cart.git"


def give(monkeypatch, way, key, value):
    if way == "count":
        variables = {"COUNT": "1", "KEY_0": key, "VALUE_0": value}
    else:  # As `git -c` hands it to a hook or an alias, since 2.31 and before it.
        variables = {"PARAMETERS": f"'{key}'='{value}'" if way == "new" else f"'{key}={value}'"}
    for name, text in variables.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", text)


@pytest.fixture
def more(repo, tmp_path):
    """A file of settings that makes git ignore `x.log`."""
    repo.write("x.log", "../ignored", text="*.log\n")
    repo.write("../more", text=f"[core]\nexcludesFile = {tmp_path}/ignored\n")
    return str(tmp_path / "more")


@pytest.mark.parametrize("way", ["count", "new", "old"])
@pytest.mark.parametrize("key", ["Core.excludesFile", "include.path"])
def test_settings_in_the_environment_count(repo, more, tmp_path, monkeypatch, way, key):
    give(monkeypatch, way, key, more if key == "include.path" else f"{tmp_path}/ignored")
    assert not repo.assert_seen_as_git_sees_it().untracked.count


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_safe_directory_in_the_environment_counts(repo, monkeypatch):
    shutil.chown(repo.path, 12345)
    give(monkeypatch, "count", "safe.directory", str(repo.path))
    assert repo.assert_seen_as_git_sees_it().branch == "main"


@pytest.mark.parametrize(
    ("condition", "applies"),
    [
        ("hasconfig:remote.*.url:https://example.invalid/**", True),
        ("hasconfig:remote.*.url:**/shop/*", True),
        ("hasconfig:remote.*.url:https://example.invalid/*", False),
        ("hasconfig:remote.*.url:https://example.invalid/", False),
        ("hasconfig:user.name:Ada", False),
        ("gitdir:[", False),
        ("gitdir:~/../work/", False),
        ("gitdir:work/", True),
        ("onbranch:ma*", True),
    ],
)
def test_a_conditional_include_applies_when_git_applies_it(repo, more, condition, applies):
    repo.needs_git(2, 36)
    repo.git("remote", "add", "origin", URL)
    repo.git("config", "--global", f"includeIf.{condition}.path", more)
    assert repo.assert_seen_as_git_sees_it().untracked.count == (not applies)


def test_a_home_folder_behind_a_link_is_matched(repo, more, tmp_path, monkeypatch):
    inner = repo.beside("home/shop").init()
    inner.write("x.log")
    (tmp_path / "link").symlink_to("home")
    monkeypatch.setenv("HOME", str(tmp_path / "link"))
    inner.git("config", "--global", "includeIf.gitdir:~/shop/.path", more)
    assert not inner.assert_seen_as_git_sees_it().untracked.count


@pytest.mark.parametrize("no", ["00", "0k", "-0", "Off"])
def test_each_spelling_of_false_is_false(repo, no):
    repo.git("config", "core.fileMode", no)
    (repo.path / "a").chmod(0o755)
    assert not repo.assert_seen_as_git_sees_it().modified.count


@pytest.mark.parametrize("pattern", ["x\\", "x\\\\", "*\\", "d\\/", "d\\/x", "x \\", "d/***/y"])
def test_an_odd_pattern_ignores_what_git_ignores(repo, pattern):
    repo.commit("d/kept", "d/e/f/kept")
    repo.write("x", "x\\", "x \\", "d/x", "d/y", "d/e/f/y", "d\\/x")
    repo.commit(".gitignore", text=pattern + "\n")
    repo.assert_seen_as_git_sees_it()


def with_crlf(repo):
    """A file that has CRLF line ends on disk and LF in the index, and must be hashed."""
    repo.write("x.txt", text="one\r\n")
    repo.git("-c", "core.autocrlf=true", "add", "x.txt")
    repo.git("commit", "-m", "Text")
    repo.write("x.txt", text="one\r\n", at=1e9)


@pytest.mark.parametrize("is_off", [False, True])
def test_the_attributes_of_the_system_count(repo, tmp_path, monkeypatch, is_off):
    repo.write("../prefix/etc/gitattributes", text="*.txt text\n")
    repo.write("../prefix/bin/git", text="")
    (tmp_path / "prefix/bin/git").chmod(0o755)
    monkeypatch.setenv("GIT_ATTR_NOSYSTEM", str(is_off))
    monkeypatch.setenv("PATH", f"{tmp_path}/prefix/bin")
    attributes = Attributes(opened(repo).layout, load_config(None), lambda path: b"")
    assert attributes.line_ends(b"x.txt") == ("kept" if is_off else "text")


def test_attributes_in_a_tree_are_not_guessed_at(repo, no_git):
    with_crlf(repo)
    repo.git("config", "attr.tree", "HEAD")
    with pytest.raises((NeedsGit, Unreadable), match=r"attr\.tree"):
        repo.seen()


@pytest.mark.parametrize("name", ["../included", ".git/included", ".git/config.d/included"])
def test_a_change_to_an_included_file_is_followed(repo, more, make, until, line, name):
    repo.write(name, text="")
    repo.git("config", "include.path", str(repo.path / name))
    aware = make(repo.path, config={"sources": ["git"], "profile": "coding"}, clock=None).start(20)
    assert "x.log" in line(aware.briefing().text, "Git")
    repo.write(name, text=Path(more).read_text())
    until(lambda: aware.engine.catch_up(1) and "clean" in line(aware.briefing().text, "Git"))


@pytest.fixture
def filtered(repo, tmp_path):
    """Commits `x.dat` through a filter, which must not run after that."""

    def commit(name, command):
        repo.commit(".gitattributes", text=f"*.dat filter={name}\n")
        repo.git("config", f"filter.{name}.clean", command)
        repo.write("x.dat", text="payload\n")
        repo.git("add", "x.dat")
        repo.git("commit", "-m", "Data")
        repo.git("config", f"filter.{name}.clean", f": > {tmp_path}/ran")
        written = (repo.path / "x.dat").stat().st_mtime_ns
        os.utime(repo.path / ".git/index", ns=(written + 1, written + 1))  # In the same second.

    yield commit
    assert not (tmp_path / "ran").exists()


def git_line(repo, profile):
    state = folded(State(), poll(repo.source()))
    (line,) = git_lines(state, Audience("default", profile_named(profile)))
    return line.lead + "".join(line.items)


def test_a_filtered_file_is_clean_after_its_commit_and_unknown_once_touched(repo, filtered):
    filtered("upper", "tr a-z A-Z")
    assert git_line(repo, "coding") == "main, no upstream | clean"
    repo.write("x.dat", text="payload\n", at=1e9)
    assert git_line(repo, "coding") == "main, no upstream | possibly modified x.dat"
    assert git_line(repo, "full").startswith("main | 1 possibly modified | ")
    repo.write("x.dat", text="a longer payload\n")
    assert git_line(repo, "coding") == "main, no upstream | modified x.dat"


def test_a_file_in_lfs_is_compared_with_its_pointer(repo, filtered):
    digest = hashlib.sha256(b"payload\n").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\\noid sha256:{digest}\\nsize 8\\n"
    filtered("lfs", f"cat >/dev/null; printf '{pointer}'")
    repo.write("x.dat", text="payload\n", at=1e9)
    assert git_line(repo, "coding") == "main, no upstream | clean"
    repo.write("x.dat", text="changed\n")
    assert git_line(repo, "coding") == "main, no upstream | modified x.dat"


def test_an_update_from_hints_judges_a_filtered_file_as_a_full_pass_does(repo, filtered):
    filtered("upper", "tr a-z A-Z")
    known = opened(repo)
    known.status()
    for text, unsure in (("payload\n", {b"x.dat"}), ("a longer payload\n", set())):
        repo.write("x.dat", text=text, at=1e9)
        status = known.update(hints(known, "x.dat"))
        assert (status.modified, status.unsure) == ({b"x.dat"}, unsure)


def test_a_filter_from_the_environment_is_not_run(repo, tmp_path, monkeypatch):
    repo.commit(".gitattributes", text="a filter=x\n")
    repo.write("a")
    give(monkeypatch, "count", "filter.x.clean", f": > {tmp_path}/ran")
    assert repo.seen().unsure.listed == ("a",)
    assert not (tmp_path / "ran").exists()
