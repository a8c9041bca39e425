"""Paths as agents give them on Windows. Elsewhere, `ntpath` stands in for the system."""

import ntpath
import sys
from types import SimpleNamespace

import pytest

from ambient_awareness.coding.tools import paths, shell
from ambient_awareness.coding.tools.claims import Claim

TOP = r"C:\shop"
on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows's file system")


@pytest.fixture
def claim_of(monkeypatch):
    for module in (paths, shell):
        monkeypatch.setattr(module, "os", SimpleNamespace(name="nt", sep="\\", path=ntpath))

    def claim_of(**tool):
        (claim := Claim("1", 0.0, True)).read(tool, TOP, TOP)
        return claim

    return claim_of


@pytest.mark.parametrize(
    "word", [r"src\a.py", "src/a.py", r".\src\a.py", r"C:\shop\src\a.py", "/c/shop/src/a.py"]
)
@pytest.mark.parametrize("command", [None, "echo x > {}", 'rm "{}" 2>$null', "& touch.exe '{}'"])
def test_each_spelling_names_the_same_file(claim_of, word, command):
    claim = claim_of(command=command.format(word)) if command else claim_of(edits=[word])
    assert [ntpath.normcase(each) for each in claim.paths] == [r"c:\shop\src\a.py"]
    assert not (claim.is_open_ended or claim.is_background)


@pytest.mark.parametrize("command", [r"Set-Location src; rm *.py", r"rm -r C:\shop\src"])
def test_a_folder_or_a_pattern_names_the_files_in_it(claim_of, command):
    claim = claim_of(command=command)
    assert claim.names_file(paths.path_in(TOP, "src/a.py"))
    assert not claim.names_file(paths.path_in(TOP, "src2/a.py"))


def test_only_the_share_that_the_agent_works_on_is_looked_at(claim_of):
    assert paths.joined(TOP, "//example.invalid/a/b") == r"C:\shop\example.invalid/a/b"
    assert paths.joined(r"\\nas\code\shop", r"\\NAS\code\a.py") == r"\\NAS\code\a.py"


@pytest.fixture
def source(git):
    (path := git.path / "src/a.py").parent.mkdir()
    path.write_text("one\n")
    git("add", ".")
    git("commit", "-m", "Add a")
    return path


@on_windows
@pytest.mark.parametrize(
    "spell",
    [
        lambda path: r"src\a.py",
        lambda path: r"SRC\A.PY",
        lambda path: str(path).lower(),
        lambda path: f"/{path.drive[0].lower()}{path.as_posix()[2:]}",
    ],
)
def test_its_own_edit_is_no_news_and_anothers_is(source, agent, spell):
    assert agent.use(lambda: source.write_text("mine\n"), edits=[spell(source)]) == ""
    briefing = agent.hook("start")
    assert "Your own uncommitted edits: src/a.py" in briefing
    assert "modified src/a.py" in briefing
    source.write_text("somebody else's\n")
    assert "src/a.py" in agent.prompt()


@on_windows
def test_a_file_that_its_script_names_is_its_own(source, agent):
    command = r"""py -c "open(r'src\a.py', 'w').write('mine')" """
    assert agent.use(lambda: source.write_text("mine"), command=command) == ""


@on_windows
@pytest.mark.parametrize("command", [r"git.exe restore src\a.py", r"rm .\src\a.py"])
def test_another_agents_work_is_guarded(source, agent, other, command):
    other.use(lambda: source.write_text("theirs\n"), edits=[r"src\a.py"])
    agent.prompt()
    held = agent.use(lambda: None, command=command)
    assert "This call was held" in held
    assert "ago): src/a.py" in held


@on_windows
@pytest.mark.parametrize("spell", [lambda path: r"src\a.py", lambda path: str(path).lower()])
def test_a_turn_is_not_told_of_a_file_that_it_touched(source, watching, spell):
    with watching.turn("Edit it") as turn:
        turn.touched(spell(source))
        source.write_text("mine\n")
        source.with_name("b.py").write_text("theirs\n")
        watching.tick()
    news = [row for row in watching.briefing().text.splitlines() if row.startswith("Since")]
    assert "b.py" in news[0]
    assert "a.py" not in news[0]
