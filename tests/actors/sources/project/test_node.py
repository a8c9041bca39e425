"""Node projects, against real npm."""

import io
import json
import os
import tarfile

import pytest

from ambient_awareness.actors.sources.project.lookup import look_up
from tests.programs import program


@pytest.fixture
def node(project):
    """Puts the real Node on the project's PATH, and gives its version."""
    program("npm")
    project.link(project.run(program("node"), "-p", "process.execPath").stdout.strip(), "node")
    project.traps(*(project.bin / name for name in ("npm", "pnpm", "yarn")))
    return project.run("node", "-p", "process.versions.node").stdout.strip()


def tarball(project, name, version):
    path = project.base / f"{name}-{version}.tgz"
    content = json.dumps({"name": name, "version": version}).encode()
    with tarfile.open(path, "w:gz") as archive:
        (info := tarfile.TarInfo("package/package.json")).size = len(content)
        archive.addfile(info, io.BytesIO(content))
    return f"file:{path}"


@pytest.mark.slow
def test_what_is_said_agrees_with_npm_in_a_monorepo(project, node):
    def top(version):
        needs = {"left": tarball(project, "left", version)}
        return {"workspaces": ["apps/*"], "scripts": {"lint": "x"}, "devDependencies": needs}

    web = {"right": tarball(project, "right", "1.0.0"), "ui": "*"}
    project.write(
        {
            "package.json": top("1.0.0") | {"optionalDependencies": {"fsevents": "*"}},
            "apps/web/package.json": {"dependencies": web, "scripts": {"test": "x", "lint": "x"}},
            "apps/ui/package.json": {"name": "ui", "version": "1.0.0"},
        }
    )
    assert project.line == (
        f"node {node}, lacks left, right, ui; install: npm install"
        " | npm run lint | apps/web/: npm test"
    )
    project.run("npm", "install")
    os.utime(project.path / "package-lock.json", (2e9, 2e9))
    assert project.line == f"npm run lint | apps/web/: npm test | node {node}, deps installed"
    assert look_up(project.path, project.environ, "right").endswith("right 1.0.0 in node_modules.")

    # As after a pull: the manifest and the lock have moved on, and the install has not.
    project.write({"package.json": top("2.0.0")})
    project.run("npm", "install", "--package-lock-only")
    assert project.run("node", "-p", "require('left/package.json').version").stdout == "1.0.0\n"
    assert "package-lock.json newer than install; install: npm ci" in project.line
    before = project.read()
    project.run("npm", "ci")
    assert before.disk.changed()
    assert "deps installed" in project.line

    project.path /= "apps/web"  # An agent that works in one member
    assert project.line == f"npm test, npm run lint | node {node}, deps installed"


def test_engines_and_nvmrc(project, node):
    major = int(node.split(".")[0])
    project.write({"package.json": {"engines": {"node": f"^8 || >={major}"}}, ".nvmrc": "lts/*"})
    assert project.line == f"npm | node {node}"
    project.write({".nvmrc": f"v{major + 1}\n"})
    assert project.line == f"node {node} (needs v{major + 1}) | npm"
    project.write({"package.json": {"engines": {"node": f">= {major + 2}.1"}}})
    assert project.line == f"node {node} (needs >= {major + 2}.1) | npm"


def test_a_version_outside_its_range_unless_it_is_overridden(project):
    manifest = {"dependencies": {"@a/b": "^2.1.0", "c": "latest"}}
    installed = {f"node_modules/{n}/package.json": {"version": "1.0.0"} for n in ("@a/b", "c")}
    project.write({"package.json": manifest, **installed})
    assert project.line.startswith("node not on PATH, @a/b 1.0.0 (needs ^2.1.0); install:")
    project.write({"package.json": manifest | {"resolutions": {"**/@a/b": "1.0.0"}}})
    assert "deps installed" in project.line


@pytest.mark.parametrize(
    ("lock", "form", "install"),
    [
        ("yarn.lock", 'a@^1.0.0, a@^1:\n  version "{}"\n', "yarn install"),
        ("yarn.lock", '"a@npm:^1.0.0":\n  version: {}\n', "yarn install"),
        ("bun.lock", '{{"packages": {{\n  "a": ["a@{}", "", {{}}],\n}}}}', "bun install"),
        ("pnpm-lock.yaml", "packages:\n\n  a@{}:\n    resolution: x\n", "pnpm install"),
    ],
)
def test_the_locks_of_other_managers(project, lock, form, install):
    project.write(
        {
            "package.json": {"dependencies": {"a": "^1.0.0"}},
            "node_modules/a/package.json": {"version": "1.0.0"},
            "node_modules/.pnpm/lock.yaml": form.format("1.0.0"),
            lock: form.format("1.0.0"),
        }
    )
    assert "deps installed" in project.line
    project.write({lock: form.format("1.2.0")})
    assert (project.packages.stale_lock, project.packages.install) == (lock, install)


@pytest.mark.parametrize("listed", ["\n  # Ours\n  - 'apps/**'\n  - '!**/old'", '["apps/*/w*"]'])
def test_the_members_of_a_pnpm_workspace(project, listed):
    project.write(
        {
            "package.json": {"packageManager": "pnpm@9.0.0", "scripts": {"build": "x"}},
            "pnpm-workspace.yaml": f"packages: {listed}\ncatalog:\n  other: 1\n",
            "apps/a/web/package.json": {"dependencies": {"vue": "catalog:"}},
            **{f"{n}/package.json": {"dependencies": {"no": "1"}} for n in ("apps/old", "other")},
        }
    )
    assert project.line.endswith("vue; install: pnpm install | not on PATH: pnpm | pnpm build")
    assert project.packages.lacks == ("vue",)


def test_plug_n_play_is_read_and_not_run(project):
    state = 'const RAW_RUNTIME_STATE =\n\'{\\\n ["@a/b", [\\\n  ["npm:1.0.0", {\\\n'
    project.write({"package.json": {"dependencies": {"@a/b": "1", "c": "1"}}, ".pnp.cjs": state})
    assert project.packages.lacks == ("c",)
    project.write({".pnp.cjs": "a form that is not known"})
    assert project.packages is None


def test_scripts_are_named_as_their_manager_runs_them(project):
    scripts = {"test": 'echo "Error: no test specified" && exit 1', "check": "x", "start": "x"}
    project.write({"package.json": {"scripts": scripts}})
    assert project.commands == ["npm run check", "npm start"]
    project.write({"package.json": {"scripts": scripts | {"test": "x"}}, "yarn.lock": ""})
    assert project.commands == ["yarn test", "yarn run check", "yarn start"]
    project.write({"package.json": {"scripts": {"test": "x"}, "packageManager": "bun@1.2.0"}})
    assert project.commands == ["bun run test"]


def test_a_count_of_some_members_is_not_called_all(project):
    top = {"workspaces": ["apps/*"]}
    apps = {f"apps/a{n}/package.json": {"dependencies": {f"d{n}": "1"}} for n in range(201)}
    project.write({"package.json": top, **apps})
    assert "lacks 200+ deps" in project.line
    (project.path / "apps/a0/package.json").unlink()
    assert "lacks all 200 deps" in project.line
