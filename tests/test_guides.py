"""Follows each guide from start to end, as its reader would.

A block whose first line is `# NAME` is saved under that name, and a `diff` block is applied. The
`sh` blocks run in one shell, and a `text` block holds lines that the one before it prints.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.launcher import CHECKOUT, write_launcher

GUIDES = CHECKOUT / "docs" / "guides"
VARIES = re.compile(
    r"(?:[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d|\d\d:\d\d(?::\d\d)?|UTC[+-]\d\d:\d\d"  # Times,
    r"|\b\d+[sm]\b|pid \d+|\b[0-9a-f]{7}\b|\b\d{10,}\b"  # ages and ids,
    r"| {2,}|\([^)]* cores?[^)]*\)|python 3\.[\d.]+"  # widths of columns, and the machine.
)
SHOP = {
    "Makefile": "test:\n\tpytest\nlint:\n\truff check\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\ndependencies = ["stripe"]\n',
    "src/shop/pay.py": "",
    "src/shop/tax.py": "",
    "tests/test_pay.py": "def test_a(): ...\ndef test_b(): ...\ndef test_retry(): assert 0\n",
}
COMMIT = "git -c user.name=Test -c user.email=test@example.invalid commit -qam"


class Reader:
    """Someone with a shell, a home folder and this checkout installed."""

    def __init__(self, scratch):
        self.folder, self.printed = scratch / "home" / "shop", scratch / "printed"
        self.folder.mkdir(parents=True)
        programs = [write_launcher(scratch / "bin"), sys.executable, shutil.which("git")]
        site = scratch / "site"
        self.env = {
            "HOME": str(scratch / "home"),
            "PATH": ":".join([*map(os.path.dirname, programs), os.defpath]),
            "PYTHONPATH": f"{CHECKOUT}:{site}",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            # pip installs beside the test and needs no network. For this flag, 0 means "set".
            "PIP_TARGET": str(site),
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.shell = subprocess.Popen(["bash"], cwd=self.folder, env=self.env, **pipes)

    def save(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def patch(self, diff):
        head, *rows = diff.splitlines(keepends=True)
        name = head.removeprefix("--- ").strip()
        old, new = ("".join(row[1:] for row in rows if row[0] != other) for other in "+-")
        text = (self.folder / name).read_text("utf-8")
        assert text.count(old) == 1
        self.save(name, text.replace(old, new))

    def run(self, commands):
        """Returns whether any of them failed, and what they printed."""
        print(
            f"failed=; trap failed=yes ERR; {{ {commands}\n}} >'{self.printed}' 2>&1 </dev/null",
            'echo "$failed"',
            sep="\n",
            file=self.shell.stdin,
            flush=True,
        )
        has_failed = self.shell.stdout.readline() != "\n"
        return has_failed, self.printed.read_text("utf-8").replace(self.env["HOME"], "/home/dev")

    def follow(self, guide):
        printed = None
        for language, text in re.findall(r"^```(\w*)\n(.*?)^```", guide, re.S | re.M):
            if language == "sh":
                has_failed, printed = self.run(text)
                assert has_failed == ("# This fails." in text), f"{text}\n{printed}"
            elif language == "text":
                assert_shows(printed, text)
            elif language == "diff":
                self.patch(text)
            else:
                self.save(re.match(r"# (\S+)\n", text)[1], text)


def assert_shows(printed, shown):
    """The lines must come in order. `…` stands for any text, and an empty block for no output."""
    assert shown or not printed, printed
    rows = iter(VARIES.sub("~", printed).splitlines())
    for line in (each for each in shown.splitlines() if each != "…"):
        pattern = ".*".join(map(re.escape, VARIES.sub("~", line).split("…")))
        assert any(re.fullmatch(pattern, row) for row in rows), f"{line}\nis not in\n{printed}"


@pytest.fixture
def reader(tmp_path):
    reader = Reader(tmp_path)
    yield reader
    reader.shell.kill()
    reader.shell.communicate()


def follow(reader, name):
    reader.follow((GUIDES / f"{name}.md").read_text("utf-8"))


def start_the_shop(reader):
    for name, text in SHOP.items():
        reader.save(name, text)
    assert reader.run(f"git init -qb main; git add .; {COMMIT} 'Start the shop'") == (False, "")


@pytest.mark.slow
def test_the_coding_agent_guide_leaves_the_project_and_the_agent_as_they_were(reader):
    start_the_shop(reader)
    follow(reader, "coding-agent")
    assert reader.run("git status --porcelain --ignored; ls -A ~") == (False, ".local\nshop\n")


@pytest.mark.slow
def test_the_guide_for_many_users_shows_nobody_what_is_not_theirs(reader):
    follow(reader, "many-users")
    assert reader.printed.read_text().count("gold") == 1
    assert reader.run("grep -rl -e gold -e A-1 shop-store") == (True, "")
    _, printed = reader.run("rm -r shop-store; python morning.py")
    assert (printed.count("gold"), printed.count("A-1"), printed.count("db1")) == (1, 1, 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["on-call", "personal-assistant", "plug-in"])
def test_the_guide_works(reader, name):
    follow(reader, name)


def test_no_guide_lacks_a_test():
    followed = {"coding-agent", "many-users", "on-call", "personal-assistant", "plug-in"}
    assert {page.stem for page in GUIDES.iterdir()} == followed


@pytest.mark.parametrize(
    "guide",
    [
        "```sh\nfalse\ntrue\n```",
        "```sh\ntrue  # This fails.\n```",
        "```sh\necho 2 passed\n```\n```text\n1 passed\n```",
        "```sh\necho a; echo b\n```\n```text\nb\na\n```",
        "```sh\necho a\n```\n```text\n```",
    ],
)
def test_a_guide_that_is_wrong_fails(reader, guide):
    with pytest.raises(AssertionError):
        reader.follow(guide)
