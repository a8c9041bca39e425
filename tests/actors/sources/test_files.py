import os
import sys
import time
from pathlib import Path

import pytest

from ambient_awareness.actors.sources.files import FilesSource, listing
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from tests.actors.sources.polling import poll
from tests.actors.sources.real_git import Folder, isolate

PAST = 1_700_000_000


@pytest.fixture
def folder(tmp_path, monkeypatch):
    isolate(tmp_path / "home", monkeypatch)
    return Folder(tmp_path / "work")


def watch(path, max_files=100):
    source = FilesSource("files", 30, path, max_files)
    (first,) = poll(source)
    return source, first


def names(report):
    return sorted(file.path for file in report.recent)


def test_the_first_report_counts_and_lists_the_newest_first(folder):
    folder.write("old", at=PAST)
    folder.write("src/later", at=PAST + 5000)
    folder.write("src/latest", at=PAST + 5060)
    _, report = watch(folder.path)
    assert (report.files, report.dirs, report.burst, report.truncated) == (3, 1, 2, False)
    assert [file.path for file in report.recent] == ["src/latest", "src/later", "old"]
    assert report.changed == ()


def test_edits_additions_and_removals_are_reported_once(folder):
    folder.write("edited", "kept", "removed", at=PAST)
    source, _ = watch(folder.path)
    assert poll(source) == []
    folder.write("added", at=PAST + 2)
    folder.write("edited", at=PAST + 1)
    (folder.path / "removed").unlink()
    assert poll(source)[0].changed == ("added", "edited", "removed")
    assert poll(source) == []


def test_after_a_drop_the_whole_state_is_sent_again(folder):
    folder.write("a")
    source, first = watch(folder.path)
    assert poll(source, must_resend=True) == [first]


def test_ignore_rules_from_above_the_workspace_apply(folder):
    folder.init().write(".gitignore", text="*.log\n/src/built/\n")
    folder.write(".git/info/exclude", text="private\n")
    folder.write("src/deep/.gitignore", text="!keep.log\n.gitignore\n")
    folder.write("src/x.log", "src/deep/keep.log", "src/built/out", "src/private")
    assert names(watch(folder.path / "src")[1]) == ["c", "deep/d", "deep/keep.log"]


def test_a_repository_inside_a_plain_folder_brings_its_own_rules(folder):
    folder.write(".gitignore", text="*.log\n")
    inner = Folder(folder.path / "inner")
    inner.git("init")
    inner.write(".git/info/exclude", text="/private\n")
    folder.write("x.log", "inner/private", "inner/public")
    assert names(watch(folder.path)[1]) == [".gitignore", "inner/public"]


def test_an_ignored_folder_is_listed_when_it_is_the_workspace(folder):
    folder.init().write(".gitignore", text="scratch/\n")
    folder.write("scratch/notes")
    assert names(watch(folder.path / "scratch")[1]) == ["notes"]


def test_a_file_that_becomes_ignored_is_not_named_as_removed(folder):
    folder.write("private")
    source, _ = watch(folder.path)
    folder.write(".gitignore", text="private\n")
    assert poll(source)[0].changed == (".gitignore",)


def test_symlinks_are_not_followed(folder):
    folder.beside("outside").write("secret")
    (folder.path / "link").symlink_to("../outside")
    (folder.path / "loop").symlink_to(".")
    assert names(watch(folder.path)[1]) == ["link", "loop"]


def test_a_pipe_called_gitignore_does_not_block(folder):
    os.mkfifo(folder.path / ".gitignore")
    assert watch(folder.path)[1].files == 1


@pytest.mark.parametrize(("max_files", "truncated"), [(3, True), (4, False)])
def test_a_listing_says_when_it_stopped_at_the_cap(folder, max_files, truncated):
    folder.write("a", "b", "sub/c")
    _, report = watch(folder.path, max_files)
    assert (report.files + report.dirs, report.truncated) == (max_files, truncated)


def test_a_pass_ends_among_endless_ignored_names(folder, monkeypatch):
    monkeypatch.setattr(listing, "IGNORED_ALLOWANCE", 3)
    folder.write(".gitignore", text="*.log\n")
    folder.write(*(f"logs/{number}.log" for number in range(9)))
    assert watch(folder.path, 5)[1].truncated


def test_a_file_that_crosses_the_cap_has_not_changed(folder):
    folder.write("b", "c", "d", at=PAST)
    source, _ = watch(folder.path, 2)
    folder.write("a", at=time.time() + 1)
    assert poll(source)[0].changed == ("a",)
    (folder.path / "a").unlink()
    assert poll(source)[0].changed == ("a",)


def test_a_file_dated_in_the_future_is_not_the_latest_change(folder):
    folder.write("real", at=PAST)
    folder.write("future", at=time.time() + 86_400)
    _, report = watch(folder.path)
    assert (report.files, names(report)) == (2, ["real"])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_are_escaped(folder):
    folder.write(os.fsdecode(b"caf\xe9"))
    assert names(watch(folder.path)[1]) == ["caf\\xe9"]


def test_a_missing_folder_is_an_error(folder):
    with pytest.raises(Unreadable, match="no such folder"):
        watch(folder.path / "gone")


def test_a_file_saved_unchanged_is_not_reported(folder):
    folder.write("a", text="same", at=PAST)
    source, _ = watch(folder.path)
    folder.write("a", text="same")
    assert poll(source) == []
    folder.write("a", text="diff")
    assert poll(source)[0].changed == ("a",)


def test_a_report_carries_only_what_changed(folder):
    folder.write(*(f"old/{number}" for number in range(50)))
    source, _ = watch(folder.path)
    folder.write("new/x")
    (folder.path / "old/7").unlink()
    (report,) = poll(source)
    assert (report.whole, list(report.entries), report.folders, report.gone) == (
        False,
        ["new/x"],
        ("new/",),
        ("old/7",),
    )


@pytest.mark.parametrize("max_files", [4, 100])
def test_looking_only_at_hints_gives_what_a_walk_gives(folder, max_files):
    folder.write(".gitignore", text="*.log\nbuilt/\n")
    folder.write("m", "sub/n")
    walker = listing.Walker(os.fsencode(folder.path), max_files, ())
    last = walker.walk()
    for name in ("m", "a", "x.log", "sub/y", "built/z", "-a", "-sub/n", "deep/er/z"):
        if name.startswith("-"):
            (folder.path / (name := name[1:])).unlink()
        else:
            folder.write(name)
        path = Path(name)
        hints = [
            os.fsencode(folder.path / each)
            for each in (path, *path.parents[:-1])
            if each.name != "sub"
        ]
        amended, last = walker.amend(last, hints), walker.walk()
        assert amended is None or (amended.files, amended.folders) == (last.files, last.folders)
        assert amended or name not in ("m", "x.log", "built/z")


def test_a_file_that_gives_way_to_a_folder_is_named_as_removed(folder):
    folder.write("docs")
    source, _ = watch(folder.path)
    (folder.path / "docs").unlink()
    folder.write("docs/a")
    assert poll(source)[0].changed == ("docs/a", "docs")


def test_the_files_of_a_folder_that_gives_way_to_a_symlink_are_named_as_removed(folder):
    folder.write("docs/a")
    source, _ = watch(folder.path)
    (folder.path / "docs").rename(folder.path / "real")
    (folder.path / "docs").symlink_to("real")
    assert set(poll(source)[0].changed) == {"docs", "docs/a", "real/a"}


def test_a_tracked_file_is_listed_though_a_rule_ignores_it(folder):
    folder.init().write(".gitignore", text="*.log\nbuilt/\n")
    folder.write("kept.log", "other.log", "built/deep/kept", "built/deep/other", "built/more/other")
    folder.git("add", "--force", "kept.log", "built/deep/kept")
    source, report = watch(folder.path)
    listed = folder.git("ls-files", "--cached", "--others", "--exclude-standard").split()
    assert sorted(report.entries) == sorted(map(os.fsdecode, listed))
    folder.write("built/deep/kept", "built/deep/other", text="edited")
    assert poll(source)[0].changed == ("built/deep/kept",)
