"""One adapter for each coding agent. They run in every hook, so they import next to nothing.

An adapter has:

- `read(given)`: the `Call` that the agent's JSON means, or None when it is of no interest;
- `output(given, text)`: what to print, also when `text` is empty;
- `guards(given)`: which of `hold` and `ask` the agent obeys;
- `refusal(given, reason, guard)`: what to print so that the tool does not run yet;
- `rewound(given, place)`: whether the history was cut back, as in `rewinds`;
- `project_folder(given)`: where the conversation began;
- `KNOWS_PLACE`: whether the agent tells its model the folder and the operating system.
"""

NAMES = ("claude-code", "codex", "gemini", "opencode")
