"""A folder of scenario files as pytest tests."""

import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ambient_awareness.config.extras import needs_extra
from ambient_awareness.scenarios import replay
from ambient_awareness.state.people.section import Section

_ENDINGS = (".jsonl", ".jsonl.gz")


def scenario_tests(
    folder: str | os.PathLike[str], *, extensions: Iterable[Section[Any]] = ()
) -> Callable[[Path], None]:
    """One test for each scenario file under `folder`. Assign it to a name that starts `test_`.

    Raises `FileNotFoundError` when there is none, so that a moved folder cannot pass unnoticed.
    """
    with needs_extra("testing"):
        import pytest

    root, sections = Path(folder).absolute(), tuple(extensions)
    paths = sorted(p for p in root.rglob("*") if p.name.lower().endswith(_ENDINGS) and p.is_file())
    if not paths:
        raise FileNotFoundError(f"no scenario files (*.jsonl, *.jsonl.gz) in {root}")

    @pytest.mark.parametrize("path", paths, ids=[p.relative_to(root).as_posix() for p in paths])
    def test_scenario(path: Path) -> None:
        result = replay(path, extensions=sections)
        for warning in result.warnings:
            warnings.warn(warning, stacklevel=1)
        if result.failures:
            pytest.fail("\n\n".join(map(str, result.failures)), pytrace=False)

    return test_scenario
