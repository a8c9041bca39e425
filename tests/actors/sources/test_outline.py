import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambient_awareness.actors.sources.files.outline import Tree


def outline(*paths, removed=()):
    tree = Tree()
    for path in (*paths, *removed):
        tree.change(path.encode(), is_there=True)
    for path in removed:
        tree.change(path.encode(), is_there=False)
    return tree.outline()


def expanded(part):
    """As a shell would."""
    if not (inner := re.search(r"\{([^{}]*)\}", part)):
        return {part}
    options = (part[: inner.start()] + each + part[inner.end() :] for each in inner[1].split(","))
    return {path for option in options for path in expanded(option)}


def accounted_for(parts):
    """How many files the parts name or count."""
    counts = (re.search(r"\((\d+)\)$|\+(\d+) files?$", p) for each in parts for p in expanded(each))
    return sum(int(found[1] or found[2]) if found else 1 for found in counts)


def test_a_small_project_has_every_name():
    paths = ["README.md", "uv.lock", "src/shop/cart.py", "src/shop/pay.py", "tests/test_pay.py"]
    assert outline(*paths).parts == (
        "README.md",
        "src/shop/{cart,pay}.py",
        "tests/test_pay.py",
        "uv.lock",
    )


def test_a_large_project_has_its_top_and_its_main_folders():
    code = [f"src/shop/{p}/file{n}.py" for p, n in product(["api", "db"], range(60))]
    tests = [f"tests/unit/test_{n}.py" for n in range(700)]
    vendored = [f"vendor/lib/{n}.py" for n in range(900)]
    assert outline("Makefile", "LICENSE", *code, *tests, *vendored).parts == (
        "Makefile",
        "src/shop/{api/ (60),db/ (60)}",
        "tests/unit/ (700)",
        "vendor/ (900)",
        "LICENSE",
    )


def test_a_name_that_would_read_as_several_is_quoted():
    assert outline("a b.txt", "c,d.txt").parts == ('"a b.txt"', '"c,d.txt"')


NAMES = st.sampled_from(["src", "tests", "docs", "core", ".ci", "a_rather_long_name_of_a_folder"])
PATHS = st.builds(
    lambda folders, number, ending: "/".join([*folders, f"file{number}{ending}"]),
    st.lists(NAMES, max_size=4),
    st.integers(0, 40),
    st.sampled_from([".py", ".md", ""]),
)


@pytest.mark.slow
@given(st.sets(PATHS, max_size=150), st.sets(PATHS, max_size=20))
def test_an_outline_is_short_and_true_whatever_came_and_went(paths, others):
    found = outline(*sorted(paths), removed=sorted(others - paths))
    assert found == outline(*sorted(paths, reverse=True))
    assert len(" ".join(found.parts)) <= 450
    named = {p for part in found.parts for p in expanded(part) if not re.search(r"\d\)|files?$", p)}
    assert named <= paths
    assert found.more or accounted_for(found.parts) == len(paths)


def test_bundled_dependencies_are_not_a_main_folder():
    paths = [f"{f}/file{n}.c" for f, n in product(["deps/zip", "deps/xml", "src"], range(90))]
    main, other = outline(*paths).parts
    assert main.startswith("src/{")
    assert other == "deps/ (180)"
