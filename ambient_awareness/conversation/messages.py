"""Lists of messages, in the shapes of OpenAI's chat and Responses APIs and of Anthropic's.

Nothing here changes a message: one that must differ is copied, so a request that was already
sent stays as it was.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from ambient_awareness.conversation.blocks import looks_like_block, without_blocks
from ambient_awareness.renderers.escaping import without_tags

Messages = list[Any]
Api = Literal["chat", "responses", "anthropic"]

_TEXT = ("text", "input_text")
_EMPTY = "(empty)"
_RESULTS = ("function_call_output", "custom_tool_call_output")


def _get(item: object, name: str) -> Any:
    """An SDK's own objects may stand among the dicts."""
    # A dict is told apart much faster than a mapping, and each call reads the whole list.
    return item.get(name) if isinstance(item, (dict, Mapping)) else getattr(item, name, None)


def _content_key(message: object) -> str:
    return "output" if str(_get(message, "type")).endswith("_call_output") else "content"


def _parts(message: object) -> list[Any]:
    content = _get(message, _content_key(message))
    return list(content) if isinstance(content, list | tuple) else []


def is_result(message: object) -> bool:
    if _get(message, "role") in ("tool", "function") or _content_key(message) == "output":
        return True
    return any(_get(part, "type") == "tool_result" for part in _parts(message))


def is_prompt(message: object) -> bool:
    return _get(message, "role") == "user" and not is_result(message)


def is_instruction(message: object) -> bool:
    return _get(message, "role") in ("system", "developer")


def check(message: object) -> None:
    """The last message must be the model's own, or one that a part can be added to."""
    shapes = "as in OpenAI's chat and Responses APIs and in Anthropic's"
    if not isinstance(message, Mapping):
        is_of_responses = str(_get(message, "type")).endswith(("_call", "reasoning"))
        if not (is_of_responses or _get(message, "role") == "assistant"):
            raise TypeError(f"a message must be a dict, {shapes}, not {type(message).__name__}")
    elif can_take_a_block(message):
        content = message.get(key := _content_key(message))
        if not isinstance(content, str | list | tuple | None):
            name = type(content).__name__
            raise TypeError(f"a message's {key} must be a string or a list, {shapes}, not {name}")


def can_take_a_block(message: object) -> bool:
    takes_parts = _get(message, "role") in ("user", "tool", "system", "developer")
    return isinstance(message, Mapping) and (takes_parts or _get(message, "type") in _RESULTS)


def _is_block(part: object) -> bool:
    return _get(part, "type") in _TEXT and looks_like_block(_get(part, "text"))


def blocks_of(message: object) -> list[str]:
    """What looks like one: parts of their own at the message's end, but never its first."""
    found: list[str] = []
    later = _parts(message)[1:]
    for part in reversed(later if later and can_take_a_block(message) else []):
        if not _is_block(part):
            break
        found.insert(0, _get(part, "text"))
    return found


def keeping_blocks(message: Any, is_kept: Callable[[str], bool]) -> Any:
    """The message with no block in its text, but those that are still parts and are to be kept."""
    if not isinstance(message, (dict, Mapping)):
        return message
    content = message.get(key := _content_key(message))
    if isinstance(content, str):
        rest = without_blocks(content)
        return message if rest == content else {**message, key: rest or _EMPTY}
    parts, kept = _parts(message), []
    for index, part in enumerate(parts):
        if index and _is_block(part) and can_take_a_block(message):
            kept += [part] if is_kept(_get(part, "text")) else []
        elif isinstance(part, Mapping) and isinstance(text := part.get("text"), str):
            if (rest := without_blocks(text)) == text:
                kept.append(part)
            elif rest or not index:  # The APIs refuse an empty part, and a block is never first.
                kept.append({**part, "text": rest or _EMPTY})
        else:
            is_nested = _get(part, "type") == "tool_result"
            kept.append(keeping_blocks(part, is_kept) if is_nested else part)
    return message if kept == parts else _with_parts(message, kept)


def text_of(message: object) -> str:
    """What was typed, without blocks."""
    if isinstance(content := _get(message, "content"), str):
        return content
    parts = _parts(message)
    typed = parts[: len(parts) - len(blocks_of(message))]
    return "\n".join(str(_get(part, "text")) for part in typed if _get(part, "type") in _TEXT)


def text_type(messages: Sequence[object], api: Api | None) -> str | None:
    """The type of a text part: as the host's own messages show, else by `api`, else as before."""
    if api not in (None, "chat", "responses", "anthropic"):
        raise ValueError(f"api must be 'chat', 'responses' or 'anthropic', not {api!r}")
    shown = _newest_text_type([*strip(messages[:-1]), *messages[-1:]])
    named = api and ("input_text" if api == "responses" else "text")
    return shown or named or _newest_text_type(messages)


def _newest_text_type(messages: Sequence[object]) -> str | None:
    for message in reversed(messages):
        kind, role = _get(message, "type"), _get(message, "role")
        # These two are parts in both of OpenAI's APIs.
        parts = {str(_get(each, "type")) for each in _parts(message)} - {"input_audio", "refusal"}
        # Anthropic's replies are of the type "message" too.
        is_item = kind is not None and (kind, role) != ("message", "assistant")
        if is_item or any(each.startswith(("input_", "output_")) for each in parts):
            return "input_text"
        if parts or role in ("tool", "function") or _get(message, "tool_calls"):
            return "text"
    return None


def retyped(message: Any, kind: str) -> Any:
    """The message as `with_block` would have made it with text parts of this type."""
    parts = _parts(message)
    if parts and _get(parts[-1], "type") != kind and (blocks := blocks_of(message)):
        message = _with_parts(message, parts[: -len(blocks)])
        for block in blocks:
            message = with_block(message, block, kind)
    return message


def escaped(message: Any, blocks: int) -> Any:
    """The message with no tag that could pass for ours, but in its last `blocks` parts."""
    if not isinstance(message, Mapping):
        return message
    key = _content_key(message)
    if blocks:
        parts = _parts(message)
        content = [*map(_escaped, parts[:-blocks]), *parts[-blocks:]]
    else:
        content = _escaped(message.get(key))
    return message if content == message.get(key) else {**message, key: content}


def _escaped(value: Any) -> Any:
    if isinstance(value, str):
        return without_tags(value)
    if isinstance(value, list | tuple):
        return type(value)(map(_escaped, value))
    if isinstance(value, Mapping):
        return {key: _escaped(each) for key, each in value.items()}
    return value


def with_block(message: Mapping[str, Any], block: str, kind: str) -> dict[str, Any]:
    key = _content_key(message)
    content = message.get(key)
    # The APIs refuse an empty text part, and a block is never the first.
    first = {"type": kind, "text": content if isinstance(content, str) and content else _EMPTY}
    return {**message, key: [*(_parts(message) or [first]), {"type": kind, "text": block}]}


def strip(messages: Iterable[Any]) -> list[Any]:
    """A copy of the list without the blocks that `inject` added, for display."""
    return [keeping_blocks(message, lambda block: False) for message in messages]


def _with_parts(message: Any, parts: list[Any]) -> Any:
    """One bare text part is a string again."""
    first, *others = parts
    is_plain = (
        isinstance(first, Mapping)
        and not others
        and _get(first, "type") in _TEXT
        and len(first) == 2
    )
    content = first["text"] if is_plain else parts
    return {**message, _content_key(message): "" if content == _EMPTY else content}
