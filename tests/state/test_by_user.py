"""The mappings that are updated without a copy of every user, against a plain dict."""

from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from ambient_awareness.state.by_user import NONE_OWNED, scoped
from ambient_awareness.state.trie import NO_ENTRIES

USERS = [None, "ann", "bob"]


class Thing(NamedTuple):
    user: str | None
    value: int


@given(st.lists(st.tuples(st.integers(0, 400), st.none() | st.integers()), max_size=300))
def test_a_trie_is_a_dict_whose_earlier_versions_stay(steps):
    versions = [(NO_ENTRIES, {})]
    for number, value in steps:
        (trie, plain), key = versions[-1], f"user{number}"
        others = {each: old for each, old in plain.items() if each != key}
        changed = trie.replace(key, value), others | {key: value}
        versions.append((trie.without(key), others) if value is None else changed)
    for trie, plain in versions[::20] + versions[-1:]:
        assert (dict(trie.items()), len(trie)) == (plain, len(plain))
        assert all(trie[key] == value for key, value in plain.items())


@given(
    st.lists(st.tuples(st.sampled_from(USERS), st.sampled_from("abc"), st.none() | st.integers()))
)
def test_owned_entries_are_found_by_key_and_in_order_by_owner(steps):
    owned, plain = NONE_OWNED, {}
    for user, name, value in steps:
        plain.pop(key := scoped(name, user), None)
        if value is None:
            owned = owned.without(key)
        else:
            owned, plain[key] = owned.put(key, Thing(user, value)), Thing(user, value)
        assert (dict(owned.items()), len(owned), owned.get(key)) == (
            plain,
            len(plain),
            plain.get(key),
        )
        for each in USERS:
            assert list(owned.of(each).values()) == [t for t in plain.values() if t.user == each]


def test_an_entry_that_changes_its_owner_leaves_the_earlier_one():
    owned = NONE_OWNED
    for user in ("ann", "bob", None, "ann"):
        before, owned = owned, owned.put("key", Thing(user, 1))
        assert [each for each in USERS if owned.of(each)] == [user]
        assert dict(owned) == dict(owned.changes_since(before)) == {"key": Thing(user, 1)}
