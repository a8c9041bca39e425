"""Credentials that follow their name, in code, config files, logs and command lines.

A name is found first, then what ties a value to it. The surer the name and the tie, the more the
value may look like a word: `DB_PASSWORD=monkey` is masked, and `token: refresh it` is not.
"""

import re

from ambient_awareness.events.masking.names import LONGEST, STEMS, Says, said_by
from ambient_awareness.events.masking.values import (
    MASK,
    is_code,
    is_odd,
    is_path,
    is_random,
    stands_in,
)
from ambient_awareness.events.patterns import compiled

_JUDGED = 200  # How much of a value is read before it is known to be a credential.
_NAME = rf"(?<![\w.-])(?=[\w.-]*?(?i:{'|'.join(STEMS)}))[\w.-]++"
_QUOTE = r"(?:\\{0,7}[\"'`]|&quot;|%22|\\u0022)"  # JSON inside JSON escapes its quotes.
_GAP = r"[ \t]{0,40}+"
_TYPE = r"[&A-Za-z][\w.\[\]<>|?'& ]{0,40}?"
_TIE = (
    rf"(?P<closed>{_QUOTE})?(?:\[\d{{0,4}}\]|\])?(?:"
    rf"(?P<paired>,?(?:\s|\\n){{1,40}}+{_QUOTE}?(?i:value){_QUOTE}?{_GAP}[:=]{_GAP}"
    rf"|,{_QUOTE}(?i:value){_QUOTE}:)"
    rf"|(?P<compared>{_GAP}[=!]==?{_GAP})"
    r"|(?P<tight>=(?![ \t>~])|%3[Dd])"
    rf"|(?P<assigned>(?:\??{_GAP}:{_GAP}{_TYPE}| (?:As )?[Ss]tring)?"
    rf"{_GAP}(?:=>|[:?+]?=(?!=)|<-|\|\|=){_GAP})"
    rf"|(?P<colon>{_GAP}(?::(?!:)|%3[Aa]|\uff1a){_GAP}(?:[|>]-?\r?\n{_GAP}"
    r"|(?:&|!!)[a-z]{1,20} )?)"
    rf"|(?P<listed>,\s{{0,40}}+|\(|\)? (?:\|\||\?\?|or) )"
    r"|(?P<element>>(?:<!\[CDATA\[)?)"
    rf"|(?P<spaced>(?: is:?| was| to)?[ \t]{_GAP}(?:\\\n{_GAP})?)"
    r")"
)
_OPENING = (
    r"(?P<call>[A-Za-z_\[][\w.:\] ]{0,30}\((?:default=)?|\[)?(?:[bruL@]|u8)?"
    rf"(?P<quote>\"\"\"|'''|{_QUOTE})"
)
_BETWEEN = (
    r"(?:[\"'`](?![\w*])|</?[\w:]{1,20}>|[ \t*:=(){}\[\]|<>~→-]|,(?! ?[\"'`]| ?\w+\b(?<!default))"
    r"|(?<=:)\n {1,40}+(?=[^\s:]{1,200}+(?:\n|\Z))|\.{3}"
    r"|\n[ \t]{0,40}+(?:- |(?=<))|[&!]\w{1,20} |[Tt]ype=\"[^\"\n]{1,200}\"|[gs]et;|\w{1,20}:value"
    r"|\b(?:default|body|value|data|text|string|new|is|now|was|set|to|as)\b){1,40}+"
)
_NO_VALUE = r"[(\[#<]|.*\]\(|[a-z]+\(|[A-Za-z_-]+=[^=]"  # An aside, a link, or the next assignment
_NEXT_LITERAL = (
    r"(?P<between>[\"']?(?:[^\"'\n;*]|(?<=[(=\\,:])\n|[\"']\w{0,20}[Vv]alue[\"']){1,48}+)"
    r"(?P<quote>[\"'])(?P<value>[^\s\"']{6,200}+)(?P=quote)"
)
_OTHER_CLAIM = (
    r"\b(?:for|of|in|from|by|on|at|with|and|or|if|not|null|None|get\w*|env\w*)\b|[.?!] "
    r"|\w(?<![Vv]alue)(?<!default)[\"']? ?[:=]"
)
_CONTENT = r"\s{0,40}+([^<>\s\]][^<>\n]{0,4000}?)(?:\]\]>)?\s{0,40}+</"
_WRAPPER = r"(?:\w*Secret\w*|String::from|Some|(?:new )?[Ss]tr(?:ing)?|\[\]byte)\(|.*default="
_BARE = r"(?:[^\s\"'`,;&\\]|[,;&](?![\w.-]{1,40}[=:]|[\s\"'&]|\Z)|\\(?![\\\"'nr]))"
_CLOSERS = ".,:;)]}>?"
# What follows a flag in a sentence about that flag.
_PROSE = (
    r"(?:option|flag|arg|argument|param|parameter|switch|value|support|handling|prompt|file)s?"
    r"|takes?|works?|needs?|requires?|accepts?|should|does|has|will|that|it|at|via"
    r"|a|an|the|and|or|is|are|was|to|in|on|of|for|from|with|when|if|as|by|not|now|can|must|instead"
    r"|str|string|String|bool|bytes|int|any|empty|set|incorrect|wrong"
)
# A later word of a passphrase is no flag, path, comment, operator, aside or next field.
_LATER_WORD = rf"[ \t]{{1,8}}+(?![-#|&;<>(\[{{$/~*=+]|\.\.?/|[\w.-]{{1,60}}+[=:(]){_BARE}{{1,200}}+"
_COMMAND = (
    r" +(?:make|just|(?:ba|z)?sh|sudo|env|exec|python[\d.]*|py(?:test)?|pip|uvx?|poetry|tox|node"
    r"|np[mx]|pnpm|yarn|bun|deno|cargo|go|java|mvn|gradle|dotnet|ruby|bundle|rails|rake|php|git"
    r"|docker(?:-compose)?|podman|kubectl|helm|terraform|ansible\S*|aws|curl|wget|ssh\w*|rsync"
    r"|psql|pg_\w+|mysql\w*|mongo\w*|redis-cli|restic|borg|ambient|\S+\.(?:sh|py))(?!\S)"
)
# How a commit's subject goes on after its topic, as in `password: add a strength meter`.
_CHANGE = (
    r"(?i)add|allow|avoid|check|drop|fix|handle|hide|improve|refactor|remove|rename|require|show"
    r"|support|update|use|validate"
)
_LINE_END = r"[ \t]{0,40}(?:[\r\n\"'#;]|, \w+:|\\n|\Z)"


def masked(text: str) -> str:
    kept, done, position = [], 0, 0
    while name := compiled(_NAME).search(text, position):
        position = name.end()
        if not (says := said_by(name[0][-LONGEST:])) or _is_mere_word(text, name):
            continue
        span = _credential(text, name, says) or _nearby(text, name, says)
        if span := span or _further_on(text, name, says):
            kept += [text[done : span[0]], MASK]
            done = position = span[1]
    return "".join([*kept, text[done:]])


def _is_mere_word(text: str, name: re.Match[str]) -> bool:
    """It ends a sentence, names a test's case, or is a `key` outside the query of a URL."""
    if name[0].startswith("test_") and text.startswith("[", name.end()):
        return True
    is_in_query = text[name.start() - 1 : name.start()] in ("?", "&")
    return name[0].endswith(".") or (name[0].lower() == "key" and not is_in_query)


def _nearby(text: str, name: re.Match[str], says: Says) -> tuple[int, int] | None:
    """In any other syntax, only punctuation and keywords come before a value that is odd."""
    if not (between := compiled(_BETWEEN).match(text, name.end())) or _looks_up(name[0]):
        return None
    if between[0].strip() in ("", "=", ":"):
        return None
    if opening := compiled(_OPENING).match(text, between.end()):
        return None if opening["call"] else _quoted(text, opening, says, is_sure=False)
    if between[0][-1] == ">" and (span := _element(text, between.end(), says)):
        return span
    is_sure = between[0].endswith("--body ") or (name[0][:2] == "--" and "\n" in between[0])
    return _bare(text, between.end(), name[0], says, "flag" if is_sure else "spaced")


def _further_on(text: str, name: re.Match[str], says: Says) -> tuple[int, int] | None:
    """The next literal of the statement, if it is odd and nothing else lays claim to it."""
    if says is Says.LIKELY or _looks_up(name[0]):
        return None
    found = compiled(_NEXT_LITERAL).match(text, name.end())
    if not found or compiled(_OTHER_CLAIM).search(found["between"]):
        return None
    is_secret = is_random(found["value"]) or says is Says.PASSWORD
    return (
        found.span("value")
        if is_secret and _is_literal_secret(found["value"], says, False)
        else None
    )


def _element(text: str, start: int, says: Says) -> tuple[int, int] | None:
    found = compiled(_CONTENT).match(text, start)
    return found.span(1) if found and _is_literal_secret(found[1], says, is_sure=True) else None


def _credential(text: str, name: re.Match[str], says: Says) -> tuple[int, int] | None:
    """Where the value of this name is, if it is a credential."""
    if not (tied := compiled(_TIE).match(text, name.end())):
        return None
    tie, start, is_flag = tied.lastgroup, tied.end(), name[0].startswith("-")
    if is_flag and tie in ("spaced", "listed"):
        tie = "flag"
    if tie == "element":
        return _element(text, start, says)
    if opening := compiled(_OPENING).match(text, start):
        if tied[0] == "(" and _looks_up(name[0]):
            return None
        is_wrapped = opening["call"] and not compiled(_WRAPPER).fullmatch(opening["call"])
        # A list may hold only names, as in ["password", "email"].
        if says is Says.PASSWORD and (name[0].isupper() or tied[0] == "(" or tie == "compared"):
            tie = "assigned" if tie != "listed" or not _is_name_at(text, opening.end()) else tie
        is_sure = tie in ("tight", "assigned", "paired", "flag") or (
            tie == "colon" and (says >= Says.SECRET or bool(tied["closed"]) or name[0] == "pass")
        )
        return _quoted(text, opening, says, is_sure and not is_wrapped)
    if tie in ("compared", "listed") or (tied["closed"] and tie in ("spaced", "flag")):
        return None
    return _phrase(text, start, name, says, tie) or _bare(text, start, name[0], says, tie)


def _phrase(
    text: str, start: int, name: re.Match[str], says: Says, tie: str | None
) -> tuple[int, int] | None:
    """A password of several words with no quotes, as `.env`, INI and YAML files allow."""
    before = text[max(0, name.start() - 40) : name.start()]
    is_variable = name[0].isupper()
    is_chosen = says is Says.PASSWORD or name[0].endswith(("SECRET", "SECRET_KEY"))
    if not is_chosen or tie not in ("tight", "assigned", "colon"):
        return None
    if name[0].startswith("-") or before.endswith(("?", "&")):  # A space ends a flag or a URL.
        return None
    is_in_sentence = compiled(r"\w,? \Z").search(before.removesuffix("export ")) is not None
    pause = "(?:,| &)?" if is_variable and not is_in_sentence else ""
    found = compiled(rf"({_BARE}{{1,200}}+)(?:{pause}{_LATER_WORD}){{1,40}}+").match(text, start)
    if not found:
        return None
    first, *later = words = found[0].split()
    if first.startswith((MASK, "-")) or is_random(first) or is_code(first):
        return None
    if stands_in(first) and not (is_variable and tie == "tight" and first.isalpha()):
        return None
    if tie == "tight" and compiled(_COMMAND).match(text, found.end(1)):
        return None
    if tie == "colon" and not is_variable and compiled(_CHANGE).fullmatch(first):
        return None
    if is_in_sentence and is_odd(first) and compiled(_PROSE).fullmatch(later[0]):
        return None
    # `password: must be longer` is a message, and `password = old or new` is code.
    is_plain = not is_in_sentence and not any(map(compiled(_PROSE).fullmatch, words))
    is_setting = is_plain and (is_variable or compiled(_LINE_END).match(text, found.end()))
    if tie == "tight" or is_odd(first) or is_setting or (is_variable and tie == "assigned"):
        return start, start + len(found[0].rstrip(_CLOSERS))
    return None


def _is_name_at(text: str, start: int) -> bool:
    return compiled(r"[A-Z_]{2,80}[\"']").match(text, start) is not None


def _looks_up(function: str) -> bool:
    return compiled(r"(?i)(?:^|[._])(?:get|read|load|fetch|find|has)").search(function) is not None


def _quoted(text: str, opening: re.Match[str], says: Says, is_sure: bool) -> tuple[int, int] | None:
    start, quote = opening.end(), re.escape(opening["quote"])
    inside = rf"(?:(?!{quote})(?:\\.|[^\n]))"
    seen = compiled(rf"{inside}{{0,{_JUDGED}}}+").match(text, start)
    # In `"password: " + x`, the quote ends a string.
    if not seen or seen[0][:1] in " ,)" or not _is_literal_secret(seen[0], says, is_sure):
        return None
    whole = compiled(f"{inside}*+").match(text, start)
    return whole.span() if whole else None


def _is_literal_secret(value: str, says: Says, is_sure: bool) -> bool:
    if stands_in(value) or is_path(value):
        return False
    if says is Says.PERHAPS:
        return is_random(value) and not is_code(value)
    if compiled(r"(?i)(?:bearer|basic|token) (?:\*\*\*|[$#{<%].*|)").fullmatch(value):
        return False
    if is_sure and says is Says.LIKELY:
        return len(value) > 3 and not is_code(value) and value not in ("include", "same-origin")
    return is_sure or (is_odd(value) and not is_code(value))


def _bare(text: str, start: int, name: str, says: Says, tie: str | None) -> tuple[int, int] | None:
    seen = compiled(f"{_BARE}{{1,{_JUDGED}}}+").match(text, start)
    if not seen or seen[0].startswith((MASK, "--", "[[")) or stands_in(seen[0]):
        return None
    value = seen[0].rstrip(_CLOSERS)
    if stands_in(value) or is_code(value) or is_code(seen[0]):
        return None
    is_last = compiled(_LINE_END).match(text, seen.end()) is not None
    if not _is_bare_secret(value, name, says, tie, is_last and value == seen[0]):
        return None
    whole = compiled(f"{_BARE}++").match(text, start) or seen
    return start, start + len(whole[0].rstrip(_CLOSERS))


def _is_bare_secret(value: str, name: str, says: Says, tie: str | None, is_last: bool) -> bool:
    if len(value) > _JUDGED // 2 or is_random(value):
        return True
    if says is Says.PERHAPS:
        return False
    is_variable = name.isupper() and says >= Says.SECRET
    if tie == "spaced":
        if compiled(_NO_VALUE).match(value):
            return False
        return is_odd(value) and (says >= Says.SECRET or len(value) >= 12)
    if is_odd(value):
        return name not in ("PASS", "Pass") or tie == "tight"  # A test that passed.
    if compiled(_PROSE).fullmatch(value) or value.startswith("-"):
        return False
    # `token=api_token` passes a variable on, and `--token TOKEN` is a line of help.
    if not is_variable and said_by(value) and (tie != "colon" or says is not Says.PASSWORD):
        return False
    if says is Says.LIKELY:
        is_tied = tie in ("tight", "flag")
        return is_tied and not value.isdigit() and not name.lower().endswith(("pass", "auth"))
    if tie in ("tight", "flag", "paired"):
        return True
    return is_last and (says is Says.PASSWORD or "_" not in value)
