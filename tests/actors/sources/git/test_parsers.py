"""Whatever a repository's files hold, they are read as git reads them or are declined."""

import os
import subprocess
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ambient_awareness.actors.sources.worktree import wildcards
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.config_syntax import MOST_BYTES, parse_config
from ambient_awareness.actors.sources.worktree.errors import NeedsGit, Unreadable
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.index import parse_index, read_index
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup
from ambient_awareness.actors.sources.worktree.wildcards import LONGEST_PATTERN, wildcard_matches
from tests.actors.sources.real_git import GIT

STARS = "*a" * 12 + "*b"
PATHS = [
    *("a", "b", "A", "ab", "aab", "a b", "a ", "]", "-", "x/a", "x/ab", "x/B"),
    *("aa/a", "aa/b", "aa/aa/b", "aa/x/aa/b", "x/aa/x/a"),
]


def made_of(*pieces, most):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=most).map("".join)


# `a**/` is left out, as older versions of git read it against their own manual.
names = made_of(*"aabAx*?[]\\ \0", "[a-b]", "[!a]", "[A]", "[]-a]", "[[:upper:]]", most=3)
names = names.filter(lambda name: "**" not in name) | st.sampled_from(["**", "***", "aa", "*", ""])
patterns = st.lists(names, min_size=1, max_size=4).map("/".join)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(["", "", "!"]), patterns), max_size=4), st.booleans())
def test_what_is_ignored_is_what_git_ignores(repo, rules, ignore_case):
    repo.write(".gitignore", text="\n".join(map("".join, rules)))
    command = "-c", f"core.ignorecase={ignore_case}", "check-ignore", "--no-index", "--", *PATHS
    top = IgnoreRules(os.fsencode(repo.path), ignore_case)
    ignored = [
        path
        for path in PATHS
        if top.down_to(path[: path.rfind("/") + 1].encode()).ignores(path.encode(), False)
    ]
    assert ignored == repo.git(*command, check=False).splitlines()


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (STARS, "a" * 255),
        ("*?" * 30 + "b", "a" * 255),
        ("*[a-c]" * 30 + "b", "a" * 255),
        ("**/a/" * 30 + "b", "a/" * 500),
        ("**/*a*a*/" * 30 + "*b", "aaaa/" * 500),
    ],
    ids=range(5),
)
def test_no_pattern_takes_exponential_time(pattern, text):
    assert not wildcard_matches(pattern.encode(), text.encode() + b"c")
    assert wildcard_matches(pattern.encode(), text.encode() + b"b")


def test_thousands_of_patterns_are_not_compiled_for_paths_that_lack_their_words(tmp_path):
    rules = (f"*w{n}x*\n[Aa]w{n}y*\n**/w{n}z/*\n" for n in range(1000))
    (tmp_path / ".gitignore").write_text("".join(rules))
    top = IgnoreRules(os.fsencode(tmp_path), False).inside(b"")
    before = wildcards._regex.cache_info().misses
    paths = b"src/a.py", b"aw7x.py", b"Aw7y", b"src/w7z/a"
    assert [top.ignores(path, False) for path in paths] == [False, True, True, True]
    assert wildcards._regex.cache_info().misses - before <= 3


def test_a_pattern_over_the_limit_matches_nothing():
    assert wildcard_matches(b"*" * LONGEST_PATTERN, b"a")
    assert not wildcard_matches(b"*" * (LONGEST_PATTERN + 1), b"a")


def test_many_stars_hold_up_no_reader_of_patterns(repo, each_reader):
    repo.git("switch", "-c", "a" * 60)
    repo.git("config", f"includeIf.onbranch:{STARS}*.path", "more")
    repo.write(".gitattributes", text=f"{STARS}* text\n")
    repo.write(".gitignore", text=f"{STARS}\n{STARS}*\n{' ' * 200_000}x\n")
    repo.commit("x/" + "a" * 60)
    repo.write("a" * 60, "a" * 60 + "b", "x/" + "a" * 60)
    assert repo.assert_seen_as_git_sees_it().untracked.listed[2:] == ("a" * 60,)


@settings(max_examples=60)
@given(made_of(*'\n"\\#;=[]_y \0\f', "[a]", '[a "B"]', "[a.B]", "\nx=", "\nx=", "\\\n", most=7))
@example("x=a\0b")
@example('[ "b"]x')
@example("[a_b]")
@example("\f")
def test_a_config_is_read_or_refused_as_by_git(tmp_path, text):
    data = f"[s]\n{text}".encode()
    command = [GIT, "config", "-z", "--list", "--file", "-"]
    done = subprocess.run(command, input=data, capture_output=True, cwd=tmp_path)
    rows = (row.partition(b"\n") for row in done.stdout.split(b"\0")[:-1])
    ours = None
    with suppress(ValueError):
        ours = list(parse_config(data))
    assert ours == (None if done.returncode else [(k, v if has else b"true") for k, has, v in rows])


@pytest.mark.parametrize(
    "text", [b"#" * (MOST_BYTES + 1), b"[%b]\n" % (b"a" * 100_000) + b"x\n" * 100_000], ids=range(2)
)
def test_a_config_that_would_fill_the_memory_is_refused(text):
    with pytest.raises(ValueError, match="too large"):
        list(parse_config(text))


def test_a_path_at_an_unknown_users_home_stays_as_it_is():
    config = GitConfig([(b"core.excludesfile", "~zoë/x".encode())])
    assert config.user_file(b"core.excludesfile", b"ignore", b"/r") == "/r/~zoë/x".encode()


@pytest.mark.parametrize("version", ["2", "4"])
def test_a_damaged_index_is_read_alike_by_both_parsers_or_declined(repo, tmp_path, version):
    repo.git("update-index", "--index-version", version)
    whole, folder = (repo.path / ".git/index").read_bytes(), os.fsencode(tmp_path)

    @settings(max_examples=50)
    @given(st.integers(0, len(whole)), st.integers(0, 4), st.binary(max_size=4))
    @example(74, 0, b"\xff" * 1_000_000)
    def check(at, cut, put):
        (tmp_path / "index").write_bytes(data := whole[:at] + put + whole[at + cut :])
        try:
            entries, _ = parse_index(data, folder, 20)
        except (NeedsGit, Unreadable):
            with pytest.raises(NeedsGit):
                IndexLookup(folder, 20)
            return
        paths = [path for path, _ in entries]
        assert {path for path, _ in read_index(folder, 20).under()} <= set(paths)
        if paths == sorted(set(paths) - {b""}):
            assert [(path, IndexLookup(folder, 20).entry(path)) for path in paths] == entries

    check()


def test_an_index_may_hold_a_very_deep_path(repo):
    path, blob = "d/" * 1500 + "f", repo.git("rev-parse", "HEAD:a").strip()
    repo.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
    assert read_index(os.fsencode(repo.path / ".git"), 20).entry(path.encode()).oid.hex() == blob
