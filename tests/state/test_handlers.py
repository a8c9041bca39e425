import ast
from pathlib import Path

from ambient_awareness.state import folding


def test_the_fold_imports_every_module_that_has_a_handler():
    path = Path(folding.__file__)
    imported = {
        alias.name
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ImportFrom) and node.module == "ambient_awareness.state"
        for alias in node.names
    }
    modules = path.parent.glob("*.py")
    assert {each.stem for each in modules if "\n@folds(" in each.read_text("utf-8")} <= imported
