import os
import shutil

import pytest

from ambient_awareness.coding.others.overlaps import FILES_A_CALL, overlaps
from tests.actors.sources.real_git import Folder, isolate

C = "src/c"


@pytest.fixture
def main(tmp_path, monkeypatch):
    isolate(tmp_path / "home", monkeypatch)
    return Folder(tmp_path / "checkout").init()


def worktree(main, name, *options):
    main.git("worktree", "add", *options, f"../{name}")
    return main.beside(name)


def clone(main, *options):
    main.git("clone", *options, main.path.as_uri(), "../clone")
    return main.beside("clone")


def places(folder, *names):
    return [each.place for each in overlaps(str(folder.path), names or [C])]


def test_a_commit_to_main_is_seen_at_the_next_call_and_until_it_is_merged(main):
    ours = worktree(main, "ours")
    ours.write(C)
    main.commit("a")
    assert places(ours) == []
    for _ in range(2):
        main.commit(C)
        blob = main.git("rev-parse", f"HEAD:{C}").strip()
        latest = main.git("log", "-1", "--format=%h %s").strip()
        assert overlaps(str(ours.path), [C, "b"]) == [(C, "main", None, blob, latest)]
    ours.git("checkout", C)
    ours.git("merge", "main")
    ours.write(C)
    assert places(ours) == []


@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_a_fetch_is_seen_and_refs_that_agree_are_one(main, options):
    ours = clone(main, *options)
    ours.git("switch", "-c", "fix")
    ours.commit(C)
    main.commit(C)
    assert places(ours) == []
    ours.git("fetch")
    assert places(ours) == ["origin/main"]
    ours.git("branch", "-f", "main", "origin/main")
    ours.git("pack-refs", "--all")
    assert places(ours) == ["main"]


def test_a_revert_on_main_counts_from_the_latest_merge(main):
    ours = worktree(main, "ours")
    ours.commit("a")
    main.commit(C)
    ours.git("merge", "main")
    ours.write(C)
    main.git("revert", "HEAD")
    assert places(ours) == ["main"]


def test_the_same_change_is_no_overlap(main):
    ours = worktree(main, "ours")
    ours.write(C, text="same")
    main.commit(C, text="same")
    assert places(ours) == []
    ours.write(C)
    assert places(ours) == ["main"]


@pytest.mark.slow
@pytest.mark.parametrize("merge", ["--squash", "--no-ff", "--ff"])
def test_an_agent_alone_meets_none(main, merge):
    main.commit(C)
    ours = clone(main)
    main.git("switch", "--detach")
    steps = f"""commit -a --amend -m Theirs; push -f; switch -c fix; commit -am One
        push -u origin fix; commit -a --amend -m Two; push -f; commit -am Three; push
        reset --soft HEAD~2; commit -am Four; checkout -f main; merge {merge} fix
        commit -a --allow-empty -m Merge; push; checkout -f fix; commit -am Five
        rebase -X theirs main; checkout -f HEAD~2"""
    for step in steps.replace("\n", ";").split(";"):
        if "commit" in step:
            ours.write(C)
            assert places(ours) == [], step
        ours.git(*step.split())
        assert places(ours) == [], step


def test_its_own_branch_squashed_in_another_worktree_is_none(main):
    ours = worktree(main, "ours")
    ours.commit(C)
    ours.write(C)
    for step in (("merge", "--squash", "ours"), ("commit", "-m", "Squash")):
        main.git(*step)
        assert places(ours) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda other: other.write(C),
        lambda other: (other.write(C), other.git("add", C)),
        lambda other: (other.path / C).unlink(),
        lambda other: other.git("mv", C, "moved"),
        lambda other: other.commit(C),
    ],
)
def test_another_worktree_changes_the_file(main, change):
    main.write(C)
    assert places(main) == []
    other = worktree(main, "fix-login")
    assert places(main) == []
    change(other)
    assert overlaps(str(main.path), [C]) == [(C, "fix-login", str(other.path), "changed", "")]
    shutil.rmtree(other.path)
    assert places(main) == []


def test_a_new_file_counts_unless_it_is_ignored(main):
    main.commit(".gitignore", text="*.log\n")
    for folder in (main, worktree(main, "other")):
        folder.write("new", "src/x.log")
    assert [each.name for each in overlaps(str(main.path), ["new", "src/x.log"])] == ["new"]


def test_what_a_worktree_has_from_main_is_told_as_main(main):
    ours = worktree(main, "ours")
    ours.write(C)
    main.commit(C)
    worktree(main, "other").commit("a")
    main.commit(C)
    assert places(ours) == ["main"]


def test_a_worktree_in_the_middle_of_a_merge_or_a_checkout_is_not_blamed(main):
    ours, other = worktree(main, "ours"), worktree(main, "other")
    ours.write(C)
    main.commit(C)
    other.git("merge", "--no-ff", "--no-commit", "main")
    assert places(ours) == ["main"]
    (lock := main.path / ".git/worktrees/other/index.lock").touch()
    other.write(C)
    assert places(ours) == ["main"]
    lock.unlink()
    assert places(ours) == ["main", "other"]


def test_an_abandoned_branch_is_left_out(main):
    worktree(main, "old").commit(C, GIT_COMMITTER_DATE="2001-01-01T00:00:00Z")
    assert places(main) == []


@pytest.mark.parametrize("attribute", ["text eol=crlf", "filter=upper"])
def test_a_converted_and_touched_file_is_no_change(main, attribute):
    main.git("config", "filter.upper.smudge", "sed s/^/x/")
    main.git("config", "filter.upper.clean", "sed s/^x//")
    main.commit(".gitattributes", text=f"c {attribute}\n")
    other = worktree(main, "other")
    assert (other.path / C).read_bytes() != (main.path / C).read_bytes()
    main.write(C)
    os.utime(other.path / C, (1, 1))
    assert places(main) == []


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_file_that_is_not_checked_out_is_not_deleted(main, index):
    worktree(main, "empty", "--no-checkout")
    worktree(main, "sparse").git("sparse-checkout", "set", "--cone", index, "docs")
    assert places(main) == []


def test_many_files_are_looked_at_in_turns(main):
    other = worktree(main, "other")
    names = [f"n{number}" for number in range(3 * FILES_A_CALL)]
    assert places(main, *names) == []
    other.write(names[50])
    assert ["other"] in [places(main, *names) for _ in range(3)]


def test_what_is_broken_costs_only_itself(main, tmp_path):
    piped, damaged, sound = (worktree(main, name) for name in ("piped", "damaged", "sound"))
    (piped.path / C).unlink()
    os.mkfifo(piped.path / C)
    (main.path / ".git/refs/heads" / damaged.path.name).write_text("1" * 40)
    sound.write(C)
    assert places(main) == ["sound"]
    assert overlaps(str(tmp_path / "gone"), [C]) == []
