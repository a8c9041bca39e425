"""Whether a line of plain text tells of an error, and its words without time, level or pid."""

import re

BAD = "error|err|eror|erro|fatal|fata|ftl|critical|crit|severe|panic|dpanic|emerg|emergency|alert"
_FINE = "trace|debug|dbg|info|inf|notice|log|warning|warn|wrn|detail|hint|statement|context"
_LEVEL = re.compile(
    rf"(?=[A-Za-z\[<])(?:(?<![\w/=.'\"-])(?:(?P<bad>{BAD.upper()})|{_FINE.upper()})(?![\w/=.'\"-])"
    rf"|(?:[\[<]|\[\w{{1,20}}:|\w\.(?=[A-Z]+:))(?i:(?P<tag>{BAD})|{_FINE}) {{0,8}}[\]>:]"
    rf"|(?:^|(?<=[\d\]:Z][ \t])|(?<=^npm )|(?<=PHP ))"
    rf"(?i:(?P<word>fatal error|{BAD})|{_FINE})(?:\[\w+\])?(?::(?!:)|\t| {{2}}|(?<=npm error)))"
)
_PROSE = re.compile(r"[A-Za-z] [a-z]+:? $")
# What loggers put between the level and the message: a pid, a thread, their own name.
_AFTER_LEVEL = re.compile(
    r"(?::[\w.]+:(?=\S)| in \w+: )?"
    r"(?:[\s\]:|!-]|\d+#\d+: (?:\*\d+ )?|\d+ ---|\[(?!Errno)[^\]]{0,120}\]|\(\w[\w-]*\):"
    r"|(?![\w.$]*(?:Error|Exception))(?:[\w$<>/-]++[.:])++[\w$<>]++(?: ++[:-] |\t)"
    r"|(?:[a-z]\w*+\.){3,}+(?![\w$]*(?:Error|Exception):)[\w$]++: )*+"
)
_ACCESS = re.compile(r'"([A-Z]{3,7}) ([^\s?"]*+)[^\s"]*+ HTTP/[\d.]+" (\d{3})\b')
_DEV_ACCESS = re.compile(r" ?([A-Z]{3,7}) (/[^\s?]*+)\S*+ (\d{3}) ")  # Express and Next.js
_KLOG = re.compile(r"([IWEF])\d{4} [\d:.]+ +\d+ (\S+:\d+)\] ")
_REDIS = re.compile(r"\d+:[MSCX] \d\d \w{3} \d{4} [\d:.]+ ([.*#-]) ")
_REDIS_BAD = re.compile(r"(?i)(?!warning).*?(?:error|fail|can't|could not|crashed|out of memory)")
_NGINX = re.compile(
    r', client: [^,]*+, server: [^,]*+(?:, request: "[^"]*+")?(, upstream: "\w++://[^/"]*+)?.*'
)
_STAMP = re.compile(r"(?:\[?\d[\d:.,/TZ+-]{6,}+\]? (?:[AP]M )?)*+")
EXCEPTION = re.compile(
    r"(?:Exception in thread \"[^\"]*+\" |Uncaught )?"
    r"((?:[\w$]++\.)*+[\w$]*(?:Error|Exception)(?: \[\w+\])?(?:: .*|:?$))"
)
_LAST_WORDS = re.compile(
    r"(?i)segmentation fault|no space left on device|out of memory|core dumped|: command not found"
    r"|address already in use|: permission denied|^killed$|\d killed  |fatal python error"
    r"|panic serving|: connection refused|too many open files|read-only file system"
    r"|(?-i:Error|Exception): "
)
_RELAYED = re.compile(  # What Compose, foreman, a container runtime or syslog puts before a line.
    r"(?:[\d:]{8} )?[\w-]+[.-]\d+ +\| ?|\d\S+ std(?:out|err) [FP] "
    r"|(?:[A-Z][a-z]{2} [ \d]\d [\d:]{8}|\d{4}-\S+) [a-z][\w.-]* [\w./()-]+\[\d+\]: "
)


def unwrapped(line: str) -> str:
    return line[found.end() :] if (found := _RELAYED.match(line)) else line


def is_entry(line: str) -> bool:
    """Whether a logger began this line, so that it is no part of the one before."""
    return bool(re.match(r"[\[{]?[\d\"]|\w+=|[IWEF]\d{4} ", line) or _LEVEL.search(line, 0, 60))


def failed_request(status: str, method: str, target: str) -> str:
    """With only the path's first segment, and not even that if it is an id."""
    path = re.sub(r"^\w+://[^/]*", "", target.partition("?")[0])
    first, slash, _ = path.removeprefix("/").partition("/")
    is_id = re.search(r"^\d|\d.*\d|\s", first)
    start = "/…" if is_id else f"/{first}{slash and '/…'}"
    return " ".join(filter(None, ["HTTP", status, "for", method, start]))


def error_in(line: str) -> tuple[str, str | None] | None:
    """Its words, and its place if the line names one."""
    if found := ("HTTP/" in line and _ACCESS.search(line)) or _DEV_ACCESS.match(line):
        method, path, status = found.groups()
        return (failed_request(status, method, path), None) if status[0] == "5" else None
    if found := _KLOG.match(line):
        return (line[found.end() :], found[2]) if found[1] in "EF" else None
    if found := _REDIS.match(line):
        words = line[found.end() :]
        return (words, None) if found[1] == "#" and _REDIS_BAD.match(words) else None
    bare = line[found.end() :] if (found := _STAMP.match(line)) else line
    if found := EXCEPTION.match(bare):
        return found[1], None
    start = len(line) - len(bare)
    if (level := _LEVEL.search(line, start, start + 200)) and not _is_prose(line, level):
        if not level.lastgroup:
            return None
        words = line[found.end() :] if (found := _AFTER_LEVEL.match(line, level.end())) else ""
        if request := _NGINX.search(words):
            words = words[: request.start()] + (request[1] or "").replace(': "', " ")
        return bare if bare.startswith("panic: ") else words or bare, None
    return (bare, None) if not line[:1].isspace() and _LAST_WORDS.search(bare) else None


def _is_prose(line: str, level: re.Match[str]) -> bool:
    """As in "the level is ERROR"."""
    return bool(_PROSE.search(line, max(0, level.start() - 30), level.start()))
