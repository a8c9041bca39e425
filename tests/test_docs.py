import configparser
import inspect
import re
from pathlib import Path

import pytest

from ambient_awareness import Awareness, Config
from ambient_awareness.cli.group import ambient
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.renderers.slots import BUILT_IN, SLOTS
from ambient_awareness.server import create_app
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import Alert
from ambient_awareness.state.core.users import User

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))  # `test_guides.py` runs these.
EXAMPLES = {
    f"{page.stem}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_runs(name, python, git):
    done = python(EXAMPLES[name], cwd=git.path)
    assert (done.returncode, done.stderr) == (0, "")
    if name == "README-0":
        assert "Git: main" in done.stdout


def test_every_config_key_and_event_kind_is_documented():
    for page, names in (
        ("configuration", Config.__dataclass_fields__),
        ("events", builtin_kinds()),
    ):
        text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
        assert [name for name in names if f"| `{name}` |" not in text and name[0] != "_"] == []


def read(page):
    return (ROOT / page).read_text("utf-8")


def test_every_route_is_documented():
    app = create_app(Awareness(config={"sources": []}), "token")
    paths = {re.sub(r"{.*?}", "ID", route.path) for route in app.routes}
    documented = set(re.findall(r"`(?:GET |POST )?(/[\w./]*)[`?]", read("docs/server.md")))
    assert paths - documented == set()


def test_every_command_and_extra_is_documented():
    text = read("docs/commands.md")
    assert [name for name in ambient.commands if f"| `ambient {name}" not in text] == []
    text, setup = read("docs/installing.md"), configparser.ConfigParser()
    setup.read_string(read("setup.cfg"))
    assert {name for name in setup["options.extras_require"] if f"`{name}`" not in text} <= {"dev"}


def test_every_section_is_documented_with_its_priority():
    text, priorities = read("docs/briefing.md"), {}
    assert [name for name in (*BUILT_IN, "hosts") if f"`{name}`" not in text] == []
    for names, numbers in re.findall(r"^\|[^|]+\| (`[^|]+`) \| ([\d, ]+) \|", text, re.M):
        priorities.update(zip(re.findall(r"\w+", names), numbers.split(", "), strict=True))
    for slot in SLOTS:
        assert slot.priority > 100 or priorities[slot.section] == str(slot.priority), slot.section


def test_every_argument_and_call_of_awareness_is_documented():
    text = read("docs/embedding.md")
    public = [name for name in dir(Awareness) if not name.startswith("_")]
    names = [*inspect.signature(Awareness).parameters, *public]
    assert [name for name in names if not re.search(rf"^\|[^|]*`{name}[(`]", text, re.M)] == []


def test_each_field_that_the_page_of_the_state_names_is_there():
    fields = {"Field": State, "Of an entry in `alerts`": Alert, "Of an entry in `users`": User}
    for head, owner in fields.items():
        tables = re.findall(rf"^\| {head} \|.*?\n\n", read("docs/state.md"), re.S | re.M)
        names = re.findall(
            r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", "".join(tables), re.M))
        )
        assert names
        assert set(names) - {*dir(owner), *owner.__dataclass_fields__} == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_code(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def without_code(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def test_links_lead_somewhere():
    broken = []
    for page in PAGES + GUIDES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", without_code(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_the_readme_leads_to_every_page():
    text = read("README.md")
    assert [page for page in PAGES[1:] + GUIDES if f"({page.relative_to(ROOT)})" not in text] == []


def test_the_oldest_versions_of_the_extras_are_those_of_the_package():
    table = re.search(r"\| Extra \|.*?\n\n", read("docs/installing.md"), re.S)[0]
    named = re.findall(r"([a-z][a-z-]+) (\d[\d.]+)(?=,| \|)", table)
    floors = re.findall(r"([a-z-]+)(?:\[\w+\])?>=([\d.]+)", read("setup.cfg"))
    assert len(named) == 16 and set(named) <= set(floors)
