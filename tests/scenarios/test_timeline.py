from ambient_awareness.scenarios import replay


def test_news_that_only_grows_older_is_no_change(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"kind": "note", "text": "hi"}\n{"at": "3h"}\n')
    changes = []
    result = replay(path, profile="ops", on_change=changes.append)
    assert "hi (3h ago)" in result.briefing().text
    assert [each.added for each in changes] == [("System: UNKNOWN", "Since last chat: hi")]
