"""The targets of Make and the recipes of just."""

import re
from pathlib import Path

from ambient_awareness.actors.sources.project.disk import Disk
from ambient_awareness.actors.sources.project.findings import USUAL_NAMES, Findings, commands_among

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile", "JUSTFILE")
_MAX_INCLUDES = 16

# Neither `name := value` nor `name: VARIABLE = value` is a rule.
_RULE = re.compile(r"^(?!\t)([^:=#\n]++)::?+(?!:?=)(?![^;#\n=]*=)", re.MULTILINE)
_INCLUDE = re.compile(r"^[-s]?include[ \t]+([^#\n]+)", re.MULTILINE)
# A rule that hands each unknown target to the Makefile of another folder.
_PASSES_ON = re.compile(r"^(?:\.DEFAULT|%):\s*?\n\t(?=.*\$\(MAKE\)).*\$@", re.MULTILINE)
_RECIPE = re.compile(r"^(?:alias +([\w-]+) *:=|@?([\w-]++)(?: [^:\n]*+)?:(?!=))", re.MULTILINE)
_BLOCK = re.compile(r"^@?([\w-]++)[^:\n]*+:(?!=)(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)
_WATCHES = re.compile(r"\A *\(?watch(?![\w-])|^[ \t]+@?(?:cargo watch|watchexec) ", re.MULTILINE)
_IMPORT = re.compile(r"""^import\??[ \t]+['"]([^'"\n]+)""", re.MULTILINE)


def read_make(disk: Disk, folder: Path) -> Findings:
    text = _with_includes(disk, folder, MAKEFILES, _INCLUDE).replace("\\\n", " ")
    if _PASSES_ON.search(text) and re.search(r"(?m)(?:=|-C|cd)[ \t]*src\b(?![/.-])", text):
        text += "\n" + _with_includes(disk, folder / "src", MAKEFILES, _INCLUDE)
    targets: set[str] = set()
    in_define = False
    for line in text.split("\n"):
        if re.match(r" *(?:(?:export|override) +)?define\s", line):
            in_define = True
        elif in_define:
            in_define = not line.lstrip().startswith("endef")
        # A colon inside a call, as in `$(warning run: this)`, makes no rule.
        elif (rule := _RULE.match(line)) and rule[1].count("(") == rule[1].count(")"):
            targets.update(rule[1].split())
    targets -= _endless(text)
    if re.search(r"(?m)^check: *test *$(?!\n\t)", text):  # Another name for it, and no linter
        targets.discard("check")
    commands = commands_among(targets, "make")
    if "test" not in commands and "check" in targets:  # GNU's name for it
        commands = commands_among(targets - {"check"}, "make") | {"test": "make check"}
    if "all" in targets and not re.search(r"(?m)^all *:.*\b(test|lint)\b", text):
        commands.setdefault("build", "make all")
    return Findings(commands, tools=["make"] if commands else [])


def read_just(disk: Disk, folder: Path) -> Findings:
    text = _with_includes(disk, folder, JUSTFILES, _IMPORT)
    names = {alias or recipe for alias, recipe in _RECIPE.findall(text)}
    commands = commands_among(names - _endless(text), "just")
    return Findings(commands, tools=["just"] if commands else [])


def _endless(text: str) -> set[str]:
    """The rules that watch for changes. Only a dev server is expected never to end."""
    watching = {name for name, rule in _BLOCK.findall(text) if _WATCHES.search(rule)}
    return watching - set(USUAL_NAMES["dev"])


def _with_includes(
    disk: Disk, folder: Path, names: tuple[str, ...], include: re.Pattern[str]
) -> str:
    files, texts = [disk.first(folder, *names) or folder / names[0]], []
    for file in files:
        texts.append(disk.text(file))
        for name in dict.fromkeys(" ".join(include.findall(texts[-1])).split()):
            if len(files) <= _MAX_INCLUDES and "$" not in name and folder / name not in files:
                files.append(folder / name)
    return "\n".join(texts)
