"""The commands and runtimes of Cargo, Go, Maven and Gradle projects."""

import os
import re
import sys
from pathlib import Path

from ambient_awareness.actors.sources.project.disk import LOCK_SIZE, Disk, string, table
from ambient_awareness.actors.sources.project.findings import Commands, Findings
from ambient_awareness.actors.sources.project.other_managers import describe_runtime, see
from ambient_awareness.actors.sources.project.programs import (
    Program,
    not_installed,
    numbers,
    resolve,
    which,
)
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.workspace import Runtime


def read_cargo(disk: Disk, folder: Path) -> Findings:
    manifest = disk.toml(folder / "Cargo.toml")
    # Without the flag, a workspace that is also a package tests only that package.
    everything = " --workspace" if table(manifest, "workspace").get("members") else ""
    commands: Commands = {
        "test": f"cargo test{everything if 'package' in manifest else ''}",
        "build": "cargo build",
    }
    least = string(manifest, "package", "rust-version") or string(
        manifest, "workspace", "package", "rust-version"
    )
    program, version = _cargo(disk, folder), None
    if program and program.path:
        file = program.path.parent.parent / "lib/rustlib/multirust-channel-manifest.toml"
        version = disk.search(file, r'\[pkg\.rustc\]\nversion = "([\w.-]+)', LOCK_SIZE)
    runtime = _runtime(disk, folder, "rust", program, version, least)
    return Findings(commands, runtime=runtime, manager="cargo")


def _cargo(disk: Disk, folder: Path) -> Program | None:
    """Behind rustup's proxy, that of the toolchain which rustup would choose."""
    if not (cargo := which(disk, "cargo")):
        return None
    if not disk.has(cargo.parent, f"rustup{cargo.suffix}"):
        return Program(disk.real(cargo))
    home = disk.place("RUSTUP_HOME", ".rustup")
    settings = disk.toml(home / "settings.toml")
    name = disk.variable("RUSTUP_TOOLCHAIN")
    for each in (folder, *folder.parents):
        name = name or string(settings, "overrides", str(each))
        if not name and (file := disk.first(each, "rust-toolchain", "rust-toolchain.toml")):
            name = disk.search(file, r"\A([\w.-]+)\s*\Z") or string(
                disk.toml(file), "toolchain", "channel"
            )
            if not name:  # It gives a path, say.
                return Program(None)
    name = name or string(settings, "default_toolchain")
    installed = disk.names(home / "toolchains") or []
    for each_name in installed:
        host = each_name.removeprefix(f"{name}-")  # What follows is a platform, and not a date.
        if each_name == name or (host != each_name and host[:1].isalpha()):
            return Program(home / "toolchains" / each_name / "bin/cargo")
    return not_installed(name) if installed and name and os.sep not in name else Program(None)


def read_go(disk: Disk, folder: Path) -> Findings:
    least = disk.search(folder / "go.mod", r"^go[ \t]+([\d.]+)")
    program, version = resolve(disk, "go", "go", folder), None
    switch = None
    if program and program.path:
        root = disk.real(program.path).parent.parent
        version = disk.search(root / "VERSION", r"\Ago([\w.]{1,40})")
        switch = version and _go_switch(disk, folder, root, version)
    runtime = _runtime(disk, folder, "go", program, version, least)
    if switch:
        runtime = Runtime(name="go", unknown=switch)
    commands: Commands = {"test": "go test ./...", "build": "go build ./..."}
    tools = []
    if disk.first(folder, ".golangci.yml", ".golangci.yaml", ".golangci.toml"):
        commands["lint"], tools = "golangci-lint run", ["golangci-lint"]
    return Findings(commands, runtime=runtime, tools=tools)


def _go_switch(disk: Disk, folder: Path, root: Path, version: str) -> str | None:
    """Why this `go` would hand over to another toolchain, as it can since 1.21."""
    config = disk.place("XDG_CONFIG_HOME", ".config")
    if sys.platform == "darwin":
        config = disk.home / "Library/Application Support"
    own = disk.variable("GOENV") or Path(disk.variable("APPDATA") or config, "go/env")
    setting = disk.variable("GOTOOLCHAIN")
    for file in (Path(own), Path(disk.variable("GOROOT") or root, "go.env")):
        setting = setting or disk.search(file, r"^GOTOOLCHAIN=(.*)") or ""
    if numbers(version) < (1, 21) or setting in ("", "local", f"go{version}"):
        return None
    if not re.fullmatch(rf"(?:(?:local|go{re.escape(version)})\+)?(?:auto|path)", setting):
        return "see GOTOOLCHAIN"
    work = disk.variable("GOWORK") or disk.nearest(folder, "go.work")
    for file in (folder / "go.mod", *([Path(work)] if work and work != "off" else [])):
        asked = re.findall(r"(?m)^[ \t]*+(?:go[ \t]+|toolchain[ \t]+go)([\d.]+)", disk.text(file))
        if any(_is_older(version, each) for each in asked):
            return see(file)
    return None


def read_maven(disk: Disk, folder: Path) -> Findings:
    setting = r"<(?:maven\.compiler\.(?:release|source)|java\.version)>\s*(?:1\.)?(\d+)\s*<"
    return _java(disk, folder, "mvn", "package", disk.search(folder / "pom.xml", setting))


def read_gradle(disk: Disk, folder: Path) -> Findings:
    found = _java(disk, folder, "gradle", "build", None)  # Gradle may fetch a JDK of its own.
    # A Kotlin Multiplatform module has no task `test`, so that would pass over its tests.
    if any(disk.has(each / "src", "commonTest") for each in (folder, *disk.folders(folder)[:60])):
        found.commands["test"] = found.commands["test"].removesuffix("test") + "check"
    return found


def _java(disk: Disk, folder: Path, tool: str, build: str, least: str | None) -> Findings:
    runner = tool
    if disk.has(folder, f"{tool}w"):
        runner = f"./{tool}w" if disk.has_program(folder, f"{tool}w") else f"sh {tool}w"
    program, version = resolve(disk, "java", "java", folder), None
    if (home := disk.variable("JAVA_HOME")) and disk.has(Path(home), "bin"):
        program = Program(Path(home, "bin/java"))  # Both tools prefer it to PATH.
    if program and program.path:
        release = disk.real(program.path).parent.parent / "release"
        version = disk.search(release, r'^JAVA_VERSION="(?:1\.(?=\d\.))?([\w.]+)')
    return Findings(
        {"test": f"{runner} test", "build": f"{runner} {build}"},
        runtime=_runtime(disk, folder, "java", program, version, least),
        tools=[tool] if runner == tool else [],
    )


def _is_older(version: str, than: str) -> bool:
    return (*numbers(version), 0, 0) < numbers(than)


def _runtime(
    disk: Disk,
    folder: Path,
    name: str,
    program: Program | None,
    version: str | None,
    least: str | None,
) -> Runtime:
    runtime = describe_runtime(disk, folder, name, program, version)
    is_old = version and least and runtime.version == version and _is_older(version, least)
    return evolve(runtime, needs=f">={least}"[:40]) if is_old else runtime
