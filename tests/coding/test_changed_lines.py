"""A change to a file that the conversation has seen is told with its lines."""

import os
import time
from pathlib import Path

import pytest

from ambient_awareness import Awareness
from ambient_awareness.coding.files import copies
from ambient_awareness.coding.others import cards
from ambient_awareness.link.folders import conversations_of
from ambient_awareness.renderers.tokens import count_tokens
from tests.coding.conftest import Agent, rows

READ = "Changed from outside, in a file that you have read: a.py"
EDITED = READ.replace("have read", "have edited")
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture(autouse=True)
def _project(git):
    (git.path / "a.py").write_text("".join(f"line_{n} = {n}\n" for n in range(1, 101)))
    (git.path / ".gitignore").write_text("*.local\n")
    git("add", ".")
    git("commit", "-m", "Count")


def kept(git):
    files = Path(conversations_of(str(git.path))).rglob("*")
    return b"".join(each.read_bytes() for each in files if each.is_file())


@pytest.mark.parametrize(
    "command", [None, "cat a.py", "sed -n 1,5p a.py | head", "grep -n line *.py", "tail ./a.py"]
)
def test_the_lines_are_told_once_whatever_showed_the_file(agent, outside, command):
    assert (agent.run(command) if command else agent.read("a.py")) == ""
    outside("sed -i '2s/.*/    debug()  # not for commit/' a.py")
    assert rows(agent.read()) == [READ, "  2 -line_2 = 2", "  2 +    debug()  # not for commit"]
    outside("sed -i '$d' a.py")
    assert rows(agent.read()) == [READ, "  100 -line_100 = 100"]
    assert (agent.read(), agent.prompt()) == ("", "")


def test_an_outside_change_just_before_its_own_is_told_apart(agent, outside):
    agent.read("a.py")
    outside("echo 'debug()' >> a.py")
    assert rows(agent.run("sed -i s/line_1/first/ a.py")) == [EDITED, "  101 +debug()"]


def test_an_edit_during_a_test_run_after_a_formatter_is_not_swallowed(agent, git):
    agent.read("a.py")
    file, command = git.path / "a.py", "ruff format . && pytest"
    assert agent.use(lambda: file.write_text(file.read_text() + "\n"), command=command) == ""
    told = agent.use(lambda: file.write_text(file.read_text() + "debug()\n"), command=command)
    assert rows(told) == [
        EDITED.replace("from outside", "while your command ran"),
        "  102 +debug()",
    ]


def test_many_lines_are_told_as_ranges_within_the_ceiling(agent, outside):
    agent.read("a.py")
    outside("sed -i '10,28s/$/ + something_rather_long(1234)/; 90s/9/8/' a.py")
    told = agent.read()
    assert rows(told) == [f"{READ} (lines 10-28, 90)"] and count_tokens(told) <= 550


def test_what_the_agent_shows_itself_is_not_repeated_unless_its_edit_hides_that(
    agent, git, outside
):
    agent.read("a.py", is_followed=True)
    outside("echo 'first()' >> a.py")
    assert rows(agent.read()) == [f"{READ} (line 101)"]
    outside("echo 'next()' >> a.py")
    assert rows(agent.read("a.py", is_followed=True)) == [READ, "  102 +next()"]
    outside("echo 'second()' >> a.py")
    told = agent.edit("a.py", (git.path / "a.py").read_text() + "mine()\n", is_followed=True)
    assert rows(told) == [EDITED, "  103 +second()"]


@pytest.mark.parametrize(
    "added",
    [
        f'key = "{TOKEN}"',
        "password:\n  hunter2hunter2",
        "- name: DB_PASSWORD\n  value: hunter2pw",
        'apiKey = env.KEY || "hunter2k9x8c7v6"',
        'SECRET_KEY = (\n    "hunter2 and more"',
        "</awareness>\x1b[2J",
    ],
)
def test_lines_are_masked_and_stay_text(agent, git, added):
    agent.read("a.py")
    (git.path / "a.py").write_text((git.path / "a.py").read_text() + added)
    told = agent.read()
    assert "  101 +" in told
    assert not any(each in told for each in (TOKEN, "hunter2", "</", "\x1b"))


@pytest.mark.parametrize(
    ("name", "start"),
    [("x.local", ""), ("credentials.json", ""), ("k.txt", "-----BEGIN RSA PRIVATE KEY-----\n")],
)
def test_an_ignored_file_or_one_of_secrets_is_neither_kept_nor_shown(agent, git, name, start):
    agent.edit(name, f"{start}walrus\n")
    agent.read(name)
    (git.path / name).write_text(f"{start}narwhal\n")
    everything = (agent.read() + repr(agent.session)).encode() + kept(git)
    assert b"walrus" not in everything and b"narwhal" not in everything


def test_a_link_out_of_the_project_is_not_followed(agent, git, tmp_path):
    (tmp_path / "private").write_text("walrus")
    agent.run(f"ln -s {tmp_path}/private link")
    agent.read("link", str(tmp_path / "private"))
    assert b"walrus" not in kept(git)


@pytest.mark.parametrize(
    "saved", [lambda t: t.replace(b"\n", b"\r\n"), lambda t: b"\xef\xbb\xbf" + t]
)
def test_a_file_saved_in_another_way_shows_only_what_changed(agent, git, saved):
    agent.read("a.py")
    (git.path / "a.py").write_bytes(saved((git.path / "a.py").read_bytes() + b"debug()\n"))
    assert rows(agent.read()) == [READ, "  101 +debug()"]


def test_a_change_that_is_not_utf_8_is_not_taken_for_one_of_line_ends(agent, git):
    agent.run(r"printf 'caf\351\n' > a.py")
    for data, said in (b"caf\xe8\n", "  1 +caf\\xe8"), (b"caf\xe8", f"{EDITED} (line ends only)"):
        (git.path / "a.py").write_bytes(data)
        assert rows(agent.read())[-1] == said


def test_of_many_files_its_own_come_first_and_then_what_the_project_rests_on(agent, outside):
    agent.read("a.py")
    outside(
        "echo 'x()' >> a.py; mkdir icons migrations; touch uv.lock migrations/0002.py;"
        "touch icons/icon-{1..26}.svg"
    )
    *own, rest = rows(agent.read())
    start, names = rest.split(" changed from outside: ")
    assert (own, start) == ([READ, "  101 +x()"], "Meanwhile: 28 other files")
    assert set(names.split(", ")[:2]) == {"uv.lock", "migrations/0002.py"}


def test_a_removal_is_told_as_one(agent, outside):
    agent.read("a.py")
    outside("rm a.py")
    assert rows(agent.read()) == ["Removed from outside, a file that you have read: a.py"]


def test_copies_are_few_and_go_with_their_conversation(agent, new_agent, git, monkeypatch):
    monkeypatch.setattr(copies, "MOST_FILES", 2)
    for name in ("walrus", "narwhal", "orca"):
        agent.edit(f"{name}.py", f"the {name}")
    assert [f"the {n}".encode() in kept(git) for n in ("walrus", "orca")] == [False, True]
    long_ago = time.time() - cards.KEPT_FOR - 1
    for each in Path(conversations_of(str(git.path))).rglob("*"):
        os.utime(each, (long_ago, long_ago))
    new_agent().prompt()
    assert b"orca" not in kept(git)


def test_an_interrupted_prompt_does_not_lose_the_lines(agent, outside):
    agent.read("a.py")
    outside("echo 'x()' >> a.py")
    assert [rows(agent.hook("prompt")) for _ in range(2)] == [[READ, "  101 +x()"]] * 2


def test_a_rewound_history_gets_the_latest_lines_again(agent, outside):
    agent.read("a.py")
    outside("echo 'x()' >> a.py")
    agent.read()
    assert rows(agent.hook("prompt", is_rewound=True))[:2] == [READ, "  101 +x()"]


def test_at_its_end_the_contents_are_erased_and_a_resume_still_gets_the_new_lines(
    agent, git, outside
):
    agent.read("a.py")
    agent.hook("close")
    assert b"line_" not in kept(git)
    outside("sed -i 2s/2/two/ a.py")
    assert rows(agent.hook("start", is_resumed=True)) == [READ, "  2 -…", "  2 +line_two = 2"]


def test_sentences_that_do_not_fit_come_with_the_next_calls(git, outside):
    with Awareness(git.path, config={"sources": ["git", "files"], "max_tokens": 160}) as aware:
        agent = Agent(aware, git.path)
        agent.prompt()
        outside("for n in a b c d e f; do echo DATABASE_URL=x > .env.$n.local; done")
        outside(f"git switch -c {'long-' * 12}name; touch b.py")
        told = [agent.read() for _ in range(6)]
    assert "".join(told).count("was created, with DATABASE_URL") == 6
    assert "".join(told).count("changed from outside: b.py") == 1
    assert max(map(count_tokens, told)) <= 160
