import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambient_awareness.hooks.setup.json_text import JsonText

values = st.recursive(
    st.none() | st.integers() | st.text('a/*",}\\\n', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner),
    max_leaves=6,
)
tables = st.dictionaries(st.text("ab", max_size=2), values)
indents = st.sampled_from([None, 0, 2, "\t"])


@pytest.mark.slow
@given(tables, values, indents)
def test_removing_undoes_adding(data, value, indent):
    edited = JsonText(text := json.dumps(data, indent=indent))
    edited.add(["new"], value)
    assert json.loads(edited.text) == edited.get() == data | {"new": value}
    edited.remove(["new"])
    assert edited.text == text


@pytest.mark.slow
@given(tables.filter(bool), indents, st.data())
def test_any_member_can_be_removed(data, indent, choices):
    edited = JsonText(json.dumps(data, indent=indent))
    edited.remove([key := choices.draw(st.sampled_from(list(data)))])
    assert json.loads(edited.text) == {name: each for name, each in data.items() if name != key}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\n\t"a": 1 // one\n}', '{\n\t"a": 1, // one\n\t"b": [\n\t\t2\n\t]\n}'),
        ('{\r\n "a": 1,\r\n}', '{\r\n "a": 1,\r\n "b": [\r\n  2\r\n ],\r\n}'),
        ("{\n  // none\n}", '{\n  // none\n  "b": [\n    2\n  ]\n}'),
        ('{"a": "//" /* } */}', '{"a": "//", /* } */ "b": [2]}'),
    ],
)
def test_an_addition_follows_the_style_around_it(before, after):
    edited = JsonText(before, comments=True, last_commas=True)
    edited.add(["b", 0], 2)
    assert edited.text == after
    edited.remove(["b"])
    assert edited.text == before


def test_a_comment_above_a_removed_member_swallows_nothing():
    edited = JsonText('{"a": 1, // one\n "b": 2, "c": 3}', comments=True)
    edited.remove(["b"])
    assert edited.get() == {"a": 1, "c": 3}
