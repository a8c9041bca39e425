"""What editors, file managers and interpreters leave lying about. It is never news."""

import re

_LITTER = re.compile(
    r"""
    \..+\.sw[a-px] | \.sw[a-p] | \..+\.un~ | 4913       # Vim: swap, undo, its test of a folder
    | .+~ | \#.+\# | \.\#.+                                 # backups; Emacs: auto-save, lock
    | .+___jb_(tmp|old|bak)___ | .+\.kate-swp | .+\.crswap  # JetBrains, Kate, browsers
    | \.goutputstream-.+ | \.subl.+\.tmp                    # GNOME, Sublime Text
    | \.~lock\..+\# | ~\$.+                                 # LibreOffice, Microsoft Office
    | \.DS_Store | \._.+ | [Tt]humbs\.db | [Dd]esktop\.ini | \.directory | .+:Zone\.Identifier
    | \.nfs[0-9a-f]{8,} | \.fuse_hidden[0-9a-f]+            # removed, but still open
    | __pycache__ | .+\.pyc(\.\d+)?
    """,
    re.VERBOSE | re.DOTALL,
)
_OUTPUT = re.compile(
    r"(?i)/$|(^|/)logs?/[^/]*\.(txt|jsonl?)$"
    r"|\.(log([._-][\d._-]+)?(\.gz)?|out|err|pid|te?mp|rdb|aof|(db|sqlite3?)(-\w+)?)$"
)


def is_litter(path: str) -> bool:
    """By the last name in the path. A folder's may end in `/`."""
    return _LITTER.fullmatch(path.rstrip("/").rpartition("/")[2]) is not None


def is_output(path: str) -> bool:
    """Whether it is a folder, or by its name what a running program writes, and so no edit."""
    return _OUTPUT.search(path) is not None
