"""A recording as one page. Its data is in compressed chunks, opened as they are needed."""

import base64
import gzip
import os
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import orjson

from ambient_awareness.config.loading import ConfigLike
from ambient_awareness.conversation.reader import user_name
from ambient_awareness.events.fields import DEFAULT_USER
from ambient_awareness.scenarios import ScenarioError
from ambient_awareness.scenarios.pages.document import document
from ambient_awareness.scenarios.pages.frames import CHUNK, Frames
from ambient_awareness.scenarios.pages.rows import both_ends, name_shown, turn_row, turn_texts
from ambient_awareness.scenarios.replaying import Run, play_file
from ambient_awareness.scenarios.turns import start_of
from ambient_awareness.state.people.section import Section


def recording_page(
    paths: Sequence[str],
    warn: Callable[[str], object],
    *,
    at: datetime | str | float | None = None,
    user: str = DEFAULT_USER,
    profile: str | None = None,
    config: ConfigLike = None,
    extensions: Sequence[Section[Any]] = (),
) -> str:
    """`paths` are the parts of one recording, in any order."""
    scripts: list[str] = []

    def pack(name: str, data: object) -> None:
        packed = base64.b64encode(gzip.compress(orjson.dumps(data), 6, mtime=0)).decode()
        scripts.append(f'<script type="text/plain" id="data-{name}">{packed}</script>')

    frames, warnings = Frames(user_name(user), profile, pack), []
    played = None
    for path in sorted(paths, key=lambda each: (start_of(each), os.path.getmtime(each))):
        played = play_file(Run(path, frames, after=played), at, config, extensions)
        played.warn_if_lacking(user)
        warnings += played.warnings
        frames.end_file()
    if not frames.times:
        raise ScenarioError(f"{paths[0]}: there is nothing in it to show")
    for each in warnings:
        warn(each)
    turns = list(frames.turns.items())
    for first in range(0, len(turns), CHUNK):
        texts = [
            turn_texts(parts, frames.prompts.get(id)) | {"briefing": frames.briefings[id]}
            for id, (_, parts) in turns[first : first + CHUNK]
        ]
        pack(f"turns-{first // CHUNK}", texts)
    summary = frames.finish() | {
        "name": name_shown(", ".join(map(os.path.basename, paths))),
        "user": name_shown(user),
        "warnings": [both_ends(each) for each in warnings],
        "turns": [
            turn_row(parts, frames.prompts.get(id)) | {"frame": frame}
            for id, (frame, parts) in turns
        ],
    }
    pack("summary", summary)
    page = document("recording")
    policy = f'<meta http-equiv="content-security-policy" content="{page.policy}">'
    return page.html("".join(scripts)).replace("<style>", f"{policy}<style>", 1)
