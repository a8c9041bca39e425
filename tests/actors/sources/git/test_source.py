import shutil

import pytest

from ambient_awareness.actors.sources.git import content, direct, repository
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from ambient_awareness.events import decode, encode
from tests.actors.sources.polling import poll


def test_a_folder_is_followed_into_and_out_of_being_a_repository(folder):
    source = folder.source()
    assert poll(source)[0].checkout is None
    assert poll(source) == []
    folder.init()
    assert poll(source)[0].checkout.branch == "main"
    shutil.rmtree(folder.path / ".git")
    assert poll(source)[0].checkout is None


@pytest.mark.usefixtures("each_reader")
def test_each_change_is_reported_once(repo):
    source = repo.source()
    poll(source)
    repo.write("a")
    assert poll(source)[0].checkout.modified.listed == ("a",)
    assert poll(source) == []
    repo.git("add", "a")
    assert poll(source)[0].checkout.staged.listed == ("a",)
    repo.git("commit", "-m", "Second")
    repo.git("gc")
    (event,) = poll(source)
    assert (event.checkout.staged.count, event.checkout.commits[0].subject) == (0, "Second")
    assert poll(source) == []
    assert poll(source, must_resend=True) == poll(repo.source())


def test_an_unchanged_repository_is_not_parsed_or_hashed_again(repo, no_git, monkeypatch):
    monkeypatch.setattr(content, "_SETTLED_NS", -1)
    repo.write("a")
    source = repo.source()
    poll(source)
    monkeypatch.delattr(direct, "read_index")
    monkeypatch.delattr(content, "open_regular")
    monkeypatch.delattr(Objects, "content")
    assert poll(source) == []


def test_lists_stop_at_max_entries_and_counts_stay_exact(repo):
    repo.write(*"vwxyz")
    untracked = poll(repo.source(max_entries=2))[0].checkout.untracked
    assert (untracked.listed, untracked.count) == (("v", "w"), 5)


def test_a_report_survives_the_wire(repo):
    repo.write("new")
    (event,) = poll(repo.source())
    assert decode(encode(event)) == event


@pytest.mark.usefixtures("each_reader")
@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("index", "DIRC", "index"),
        ("refs/heads/main", "", "corrupt"),
        ("refs/heads/main", "1" * 40, "missing|bad object"),
        ("config", "[core", "config"),
        ("config", "[core]\nrepositoryformatversion=1\n[extensions]\nfuture=1", "extension"),
    ],
)
def test_damage_is_an_error_with_its_reason(repo, file, text, reason):
    repo.write(f".git/{file}", text=text)
    with pytest.raises(Unreadable, match=reason):
        repo.seen()


def test_a_missing_folder_is_an_error(folder):
    folder.path.rmdir()
    with pytest.raises(Unreadable, match="no such folder"):
        folder.seen()


def test_a_bare_repository_is_an_error(folder):
    folder.git("init", "--bare")
    with pytest.raises(Unreadable, match="no working tree"):
        folder.seen()


def reftable(folder):
    folder.needs_git(2, 45)
    folder.init("--ref-format=reftable")


def replaced_commit(folder):
    folder.init().commit("a")
    folder.git("replace", "--graft", "HEAD")


def ident(folder):
    folder.init().commit(".gitattributes", text="a ident\n")


@pytest.mark.parametrize("build", [reftable, replaced_commit, ident])
def test_what_only_git_can_read_goes_to_git_or_is_an_error(folder, build, request):
    build(folder)
    folder.write("a")
    folder.assert_seen_as_git_sees_it()
    request.getfixturevalue("no_git")
    with pytest.raises(Unreadable, match="git is not installed"):
        folder.seen()


def test_a_long_way_from_upstream_is_still_counted(repo, monkeypatch):
    monkeypatch.setattr(repository, "LONG_WALK", 1)
    repo.git("switch", "-c", "topic", "--track", "main")
    repo.commit("a")
    assert repo.assert_seen_as_git_sees_it().ahead == 1


def touched(folder):
    return [(commit.paths, commit.touched) for commit in folder.seen().commits]


@pytest.mark.usefixtures("each_reader")
def test_a_commit_names_what_it_touched_against_its_first_parent(repo):
    repo.git("switch", "-c", "topic")
    repo.git("rm", "a", "src/deep/d")
    repo.commit("a/now a folder", "a.b", "odd\n")
    repo.git("switch", "main")
    repo.git("commit", "--allow-empty", "-m", "Nothing")
    repo.git("merge", "--no-ff", "--no-edit", "topic")
    topic = ("a", "a.b", "a/now a folder", "odd\n", "src/deep/d"), 5
    assert sorted(touched(repo)) == [((), 0), topic, topic, (("a", "b", "src/c", "src/deep/d"), 4)]


@pytest.mark.usefixtures("each_reader")
def test_a_large_commit_lists_its_first_paths_and_counts_them_all(repo):
    names = [f"{'long' * 40}/{number:03}" for number in range(250)]
    repo.commit(*names)
    assert touched(repo)[0] == (tuple(names[:100]), 250)


@pytest.mark.usefixtures("each_reader")
@pytest.mark.parametrize("option", ["--depth=2", "--filter=tree:0"])
def test_what_a_clone_cannot_compare_is_unknown(repo, option):
    repo.commit("a")
    repo.commit("b")
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = repo.beside("clone")
    clone.git("clone", option, repo.path.as_uri(), ".")
    clone.commit("new")
    found = touched(clone)
    assert (found[0], found[-1]) == ((("new",), 1), ((), None))
