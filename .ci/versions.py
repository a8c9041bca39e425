"""Tests the checkout with other versions than those in `.venv`, each time in a new environment.

`floors [NAME]...` takes the lowest that `setup.cfg` allows, and `python PATH` another Python.
`beside` only resolves the extras together with packages that a host may hold back.
"""

import configparser
import json
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

CHECKOUT = Path(__file__).resolve().parent.parent
FRAMEWORKS = ["langchain", "pydantic-ai", "openai-agents"]
EXTRAS = ["testing", "server", "nats", "docker", "kubernetes", "postgres", "mcp", *FRAMEWORKS]
EXTRAS += ["calendar"]
HELD_BACK = ["fastapi==0.127.*", "nats-py==2.12.*"]
TEST_TOOLS = ["gunicorn", "httpx", "jsonschema", "pytest-timeout", "pytest-xdist"]
TEST_TOOLS += ["pip", "psycopg[binary,pool]", "setuptools", "uv"]
FAST = ["-m", "not slow"]
KUBERNETES = "tests/actors/sources/kubernetes"


def run(*command: object, **options: object) -> str:
    done = subprocess.run([*map(str, command)], cwd=CHECKOUT, text=True, **options)
    if done.returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    return done.stdout


def uv(*words: object, **options: object) -> str:
    return run(sys.executable, "-m", "uv", "--quiet", *words, stdout=subprocess.PIPE, **options)


def floors_of(*parts: str) -> dict[str, Version]:
    """A part is `core` or an extra. Markers do not count: every platform's code is tested."""
    setup = configparser.ConfigParser()
    setup.read(CHECKOUT / "setup.cfg")
    lists = {"core": setup["options"]["install_requires"], **setup["options.extras_require"]}
    return {
        each.name: Version(bound.version)
        for part in parts
        for each in map(Requirement, filter(None, lists[part].splitlines()))
        for bound in each.specifier
        if bound.operator == ">="
    }


def importing(*modules: str) -> list[str]:
    """The test files that import one of these, or import a test file that does."""
    line = re.compile(rf"^(from|import) ({'|'.join(modules)})\b", re.MULTILINE)
    files = sorted(CHECKOUT.glob("tests/**/test_*.py"))
    found = [str(each.relative_to(CHECKOUT)) for each in files if line.search(each.read_text())]
    names = {*modules, *(each.removesuffix(".py").replace("/", ".") for each in found)}
    return found if names == {*modules} else importing(*names)


def try_out(
    extras: list[str],
    floors: dict[str, Version],
    runs: list[list[str]],
    tools: tuple[str, ...] = (),
    bare: str | None = None,
    base: str = sys.executable,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder, "bin/python")
        uv("venv", "--python", base, folder)
        ours = f".[{','.join(['testing', *extras])}]"
        pins = [f"{name}=={floor}" for name, floor in floors.items()]
        install = ["pip", "install", "--python", python]
        uv(*install, "--editable", ours, *pins, *TEST_TOOLS, *tools)
        if bare:
            uv(*install, "--no-deps", bare)
        listed = json.loads(uv("pip", "list", "--python", python, "--format", "json"))
        found = {each["name"]: Version(each["version"]) for each in listed}
        if wrong := [name for name, floor in floors.items() if found.get(name) != floor]:
            sys.exit(f"Not at its floor: {', '.join(wrong)}")
        print(*pins, flush=True)
        for words in runs:
            run(python, "-m", "pytest", "-q", "-n", "2", "--dist", "worksteal", *words)


def core() -> None:
    others = importing("mcp", "langchain", "pydantic_ai", "agents", "jedi")
    # These import such packages only as they run.
    others += [f"tests/test_{name}.py" for name in ("benchmarks", "docs", "examples", "surface")]
    others += [KUBERNETES]
    rest = [f"--ignore={each}" for each in others]
    # Of the slow tests, those that alone show a fault of an older library.
    slow = [
        "tests/actors/fleet",
        "tests/actors/sources/test_gpu.py",
        "tests/replicas/test_outages.py",
        "tests/service/http/test_connections.py",
    ]
    runs = [[*FAST, *rest, *(f"--ignore={each}" for each in slow)], slow]
    runs.append(["-m", "slow", "tests/actors/sources", "tests/cli", *rest])
    extras = ["server", "nats", "docker", "postgres", "calendar"]
    floors = floors_of("core", "testing", *extras)
    # `ambient setup` edits TOML only if it finds mcp, which needs a newer pydantic to run.
    try_out(extras, floors, runs, bare="mcp")


def mcp() -> None:
    """Apart from the rest, as it needs a newer pydantic and uvicorn than they do."""
    try_out(["mcp", "server"], floors_of("mcp"), [[*importing("mcp"), "-k", "mcp"]])


def framework(extra: str, chat: str, *companions: str) -> None:
    """Each alone, as their floors disagree about `openai`. `chat` is its class in shared tests."""
    own = f"test_{extra.replace('-', '_')}"
    runs = [["tests/integrations", "-k", f"{own} or {chat}"]]
    try_out([*FRAMEWORKS, "server"], floors_of(extra), runs, ("langchain-openai", *companions))


def floors(*names: str) -> None:
    environments = {
        "core": core,
        "mcp": mcp,
        # Its HTTP client needs a newer h11 than the server does.
        "kubernetes": partial(try_out, ["kubernetes"], floors_of("kubernetes"), [[KUBERNETES]]),
        "pydantic-ai": partial(framework, "pydantic-ai", "PydanticAI"),
        # These two releases allow later ones of their own dependencies that break them.
        "langchain": partial(framework, "langchain", "LangChain", "langgraph-prebuilt<1.0.9"),
        "openai-agents": partial(framework, "openai-agents", "OpenAIAgents", "openai<2.45"),
    }
    for name in names or environments:
        print(f"-- {name}", flush=True)
        environments[name]()


def python(path: str) -> None:
    # Of the slow tests, those of processes, forks and hooks, where Pythons differ most.
    slow = ["tests/cli", "tests/service/daemon", "tests/hooks", "tests/test_hosts_world.py"]
    try_out(["dev"], {}, [FAST, ["-m", "slow", *slow]], base=path)


def beside() -> None:
    wanted = "\n".join([f".[{','.join(EXTRAS)}]", *HELD_BACK])
    uv("pip", "compile", "--python", sys.executable, "-", input=wanted)
    print(f"All extras resolve beside {' and '.join(HELD_BACK)}")


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    {"floors": floors, "python": python, "beside": beside}[command](*arguments)
