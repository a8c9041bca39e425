"""Manifests that are made to be slow, and ones that are garbled."""

import logging
import tomllib

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from ambient_awareness.config.manifests import TooComplex, parse_toml
from ambient_awareness.renderers.project import run_line

LONG_KEY = "a." * 24_000 + "a = 1"
PAST_A_LIMIT = [
    ("pyproject.toml", LONG_KEY),
    ("pyproject.toml", "".join(f"k{n}{'.a' * 30} = 1\n" for n in range(400))),
    ("Cargo.toml", "[" + '"=" . ' * 24_000 + "a]"),
    ("Pipfile", f"a = {{{LONG_KEY}}}"),
    (".ambient.toml", LONG_KEY[-4001:]),
    ("pytest.ini", " " * 600_000),
    ("setup.cfg", "[a]\n" + "b = 1\n" * 10_000),
    ("setup.py", "a;" * 70_000),
    ("package.json", '{"a": [' + "[]," * 170_000 + '0], "workspaces": ["' + "*" * 201 + '"]}'),
    ("Makefile", "#" * 600_000),
]


@pytest.mark.parametrize(("name", "text"), PAST_A_LIMIT, ids=[name for name, _ in PAST_A_LIMIT])
def test_a_file_past_a_limit_is_unreadable(project, name, text):
    project.write({name: text})
    assert f"cannot read {name}" in project.line


def test_a_lock_with_too_many_values_is_unreadable(project):
    lock = '{"a": [' + "0," * 500_000 + "0]}"
    project.write({"package.json": {"dependencies": {"a": "1"}}, "package-lock.json": lock})
    assert "cannot read package-lock.json" in project.line


def test_manifests_share_one_limit(project):
    members = {f"a{n}/package.json": "{}" + " " * 500_000 for n in range(9)}
    project.write({"package.json": {"workspaces": ["a*"]}, **members})
    assert "a8/package.json" in project.read().status.unreadable


DOTS = "." * 40
VALUES = [f'"{DOTS}\\""', f"'{DOTS}\\'", f'"""\n"{DOTS}""""', f"'''#{DOTS}''''", f"1.5 # '{DOTS}"]


@seed(1)
@given(
    st.lists(st.sampled_from(VALUES), max_size=4),
    st.lists(st.sampled_from(["a", '""', "'='", '"#.,"', ' "\\"" ']), min_size=32, max_size=33),
    st.sampled_from(["{} = 1", "[{}]", "[[{}]]", "x = {{{} = 1}}"]),
)
def test_only_the_parts_of_a_key_count_towards_its_limit(values, parts, form):
    text = "".join(f"k{n} = {each}\n" for n, each in enumerate(values))
    text += form.format(".".join(parts))
    if len(parts) == 32:
        assert parse_toml(text) == tomllib.loads(text)
    else:
        with pytest.raises(TooComplex, match="over 32 parts"):
            parse_toml(text)


SAMPLES = {
    "requirements.txt": "-r a.txt\n-e .[x]\na[b]>=1,<2; os_name == 'a' \\\n --hash=0\nx#egg=b\n",
    "pyproject.toml": '[project]\nname = "s"\nrequires-python = ">=3"\ndependencies = ["a>1"]\n'
    '[tool.poetry.dependencies]\nb = {version = "^1.2", python = "~3.9"}\n',
    "setup.cfg": "[options]\ninstall_requires =\n  a>1\n[options.extras_require]\ndev = %(a)s\n",
    "setup.py": "setup(name='s', install_requires=['a>1'], extras_require={'dev': ['b']})",
    "package.json": '{"workspaces": ["*/**"], "dependencies": {"a": "^1.2 || 2.x - 3 <4.0.0-0"}}',
    "Makefile": "include a.mk\ndefine A\nendef\ntest lint: a \\\n b\n\t$(MAKE) $@\n",
    "justfile": "import 'a'\nalias dev := up\n@test *a='': up\n  watchexec a\n",
    "go.mod": "module a\ngo 1.22.1\ntoolchain go1.23rc1\n",
    "Cargo.toml": '[package]\nrust-version = "1.80"\n[workspace]\nmembers = ["a"]\n',
    ".python-version": "3.12.1 # a\npypy3.9\n",
    ".nvmrc": "v20.1\n",
    ".tool-versions": "python 3.12.1 system\n",
}
EDITS = st.lists(st.tuples(st.integers(0, 150), st.integers(0, 3), st.text(max_size=3)), max_size=4)


@pytest.mark.parametrize("name", SAMPLES)
def test_no_garbled_manifest_breaks_its_reader(project, caplog, name):
    caplog.set_level(logging.DEBUG, "ambient_awareness.actors.sources.project")
    project.venv()
    installed = {"node_modules/a/package.json": {"version": "1.0.0"}}
    project.write(installed | {"package.json": {}, "../go/VERSION": "go1.22.3"})
    project.traps("../go/bin/go")
    project.link(project.base / "go/bin/go")

    @seed(1)
    @settings(max_examples=12, suppress_health_check=list(HealthCheck), deadline=None)
    @given(EDITS)
    def holds(edits):
        text = SAMPLES[name]
        for place, cut, new in edits:
            place %= len(text) + 1
            text = text[:place] + new + text[place + cut :]
        (project.path / name).write_bytes(text.encode())
        status = project.read().status
        assert not caplog.records  # A reader that raises is logged.
        assert set(status.unreadable) <= {name}
        assert run_line(status).text.isprintable()

    holds()
