"""The errors for an extra that is missing or too old, with real metadata on the path."""

import configparser
import re
import sys
from pathlib import Path

import pytest

from ambient_awareness.config.extras import MissingExtra, how_to_install, needs_extra, too_old


def floor(extra):
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parent.parent / "setup.cfg")
    return re.search(r">=([\d.]+)", setup["options.extras_require"][extra])[1]


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(package, version, *lines):
        folder = tmp_path / f"{package.replace('-', '_')}-{version}.dist-info"
        folder.mkdir()
        head = ["Metadata-Version: 2.1", f"Name: {package}", f"Version: {version}"]
        (folder / "METADATA").write_text("\n".join([*head, *lines]))
        monkeypatch.syspath_prepend(tmp_path)

    return install


@pytest.mark.slow
@pytest.mark.parametrize(
    ("extra", "package"),
    [
        ("langchain", "langchain"),
        ("pydantic-ai", "pydantic-ai-slim"),
        ("openai-agents", "openai-agents"),
    ],
)
def test_a_framework_that_is_too_old_is_named_and_inject_is_offered(
    install, python, extra, package
):
    install(package, "0.3.1")
    done = python(f"import ambient_awareness.integrations.{extra.replace('-', '_')}")
    error = done.stderr.splitlines()[-1]
    assert f"MissingExtra: this needs {package} {floor(extra)} or newer, and 0.3.1 is" in error
    assert "aware.inject(messages)" in error


@pytest.mark.parametrize("version", ["{}", "{}.dev1", "{}+ours", "99", "unknown"])
def test_the_floor_itself_and_a_version_that_cannot_be_read_pass(install, version):
    install("langchain", version.format(floor("langchain")))
    assert too_old("langchain") is None


@pytest.mark.parametrize("error", [ImportError, ModuleNotFoundError])
def test_another_library_is_too_old_only_once_its_import_fails(install, error):
    install("mcp", "1.9.0")
    with needs_extra("mcp"):
        pass
    with pytest.raises(MissingExtra) as raised, needs_extra("mcp"):
        raise error
    assert str(raised.value) == (
        f"this needs mcp {floor('mcp')} or newer, and 1.9.0 is installed: "
        "in a clone of ambient-awareness, run pip install '.[mcp]'"
    )


def test_a_broken_library_keeps_its_own_error():
    with pytest.raises(ImportError, match="undefined symbol"), needs_extra("nats"):
        raise ImportError("undefined symbol")


@pytest.mark.parametrize(
    ("marker", "command"),
    [
        ("pyvenv.cfg", "pip install '.[wanted]'"),
        ("uv-receipt.toml", "uv tool install '.[there,wanted]'"),
        ("pipx_metadata.json", "pipx install --force '.[there,wanted]'"),
    ],
)
def test_a_tool_is_installed_again_with_the_extras_that_it_has(
    install, tmp_path, monkeypatch, marker, command
):
    needs = [("click", "there"), ("click", "partly"), ("absent", "partly"), ("absent", "wanted")]
    install("ambient-awareness", "1", *(f'Requires-Dist: {a}; extra == "{b}"' for a, b in needs))
    (tmp_path / marker).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert how_to_install("wanted") == f"in a clone of ambient-awareness, run {command}"
