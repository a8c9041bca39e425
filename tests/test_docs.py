import re
from pathlib import Path

import pytest

from ambient_awareness import Config
from ambient_awareness.events.codec import builtin_kinds

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    f"{page.stem}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_runs(name, python, git):
    done = python(EXAMPLES[name], cwd=git.path)
    assert (done.returncode, done.stderr) == (0, "")
    if name == "README-0":
        assert "Git: main" in done.stdout
        assert "goal 'Deploy v2' now at 72%" in done.stdout


def test_every_config_key_and_event_kind_is_documented():
    for page, names in (
        ("configuration", Config.__dataclass_fields__),
        ("events", builtin_kinds()),
    ):
        text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
        assert [name for name in names if f"| `{name}` |" not in text and name[0] != "_"] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w./-]+)", page.read_text("utf-8")):
            assert target.startswith("https") or (page.parent / target).exists(), (page, target)
