"""Credentials that are known by their place: in a URL, a header, a command or a key's armour."""

import re

from ambient_awareness.events.masking.values import MASK, is_odd, stands_in
from ambient_awareness.events.patterns import compiled

_END = r"[^\s\"'`\\]"
_WORD = rf"(?:'(?P<single>[^'\n]{{1,200}})'|\"(?P<double>[^\"\n]{{1,200}})\"|(?P<bare>{_END}++))"
_NEXT = r"(?:[\"']?, ?| +)"  # Between two words of a command line or of a list.
_LATER = r"\b(?:[^\n|;&]|\\\n){0,300}?[ \"']"  # Further on in the same command.
_OF_URL = r"(?:(?!://)[^\s\"<>])"
_PAIR = r"[\"'][^\"'\n]{1,100}[\"'], ?[\"'](?P<bare>[^\"'\n]{1,200})[\"']"  # A user and password
_SCHEMES = "bearer|basic|token|bot|apikey|api-key|key|ssws|oauth|negotiate|ntlm|splunk|[a-z]+key"
_PASSWORD_WORDS = ("密码", "密碼", "パスワード", "비밀번호", "пароль", "contraseña")
_AFTER_PASSWORD_WORD = (
    rf"(?u:(?i:{'|'.join(_PASSWORD_WORDS)})) ?[:=\uff1a是は] ?[\"']?(?P<odd>[!#-&(-~]++)"
)


def _after(programs: str, flags: str) -> str:
    return rf"\b(?:{programs}){_LATER}(?:{flags}){_NEXT}(?!-){_WORD}"


# By a sign that all of a group need, then by a lower-case hint. The group that matched last is the
# credential. One called `odd` counts only when it does not read as a word.
_PLACES: dict[str, list[tuple[str, str]]] = {
    "@": [
        ("://", r"://(?P<login>[^/\s\":]*+:[^/\s\"]*)@"),
        ("://", r"://(?P<odd>[^/\s\":;]+)@"),
        # A password with a slash. After a port, the rest is a path.
        ("://", rf"://(?P<login>[^/\s\":\[]*+:(?!\d{{1,5}}/|\$){_OF_URL}{{1,200}}?)@(?=[\w\[])"),
        ("@tcp(", r":(?P<bare>[^\s:]{1,200})@tcp\("),
        ("sqlplus", r"\bsqlplus (?:-\w+ )?\w{1,60}/(?P<bare>\S{1,200})@"),
        ("oracle", r"oracle:\w{3,4}:\w{1,60}/(?P<bare>[^\s@]{1,200})@"),
    ],
    "/": [
        ("net use", rf"\bnet use [^\n]{{1,200}}? /user:\S{{1,100}} (?!/){_WORD}"),
        ("hooks.slack.com/", r"hooks\.slack\.com/[a-z]{1,20}/(?P<bare>[\w/+]{20,})"),
        ("/api/webhooks/", r"/api/webhooks/\d{5,25}/(?P<bare>[\w-]{20,})"),
        ("/webhookb2/", r"/webhookb2/(?P<bare>[\w@/-]{20,})"),
        ("hooks.zapier.com/", r"hooks\.zapier\.com/hooks/catch/(?P<bare>[\w/]{8,})"),
    ],
    "-": [
        (
            "-- begin",
            r"(?s)(?P<bare>-{4} BEGIN SSH2 [A-Z ]{0,20}PRIVATE KEY.*?(?:END [A-Z2 ]{1,40}-{4}|\Z))",
        ),
        (
            "--begin",
            r"(?s)(?P<bare>-{5}BEGIN [A-Z\d ]{0,40}(?:PRIVATE KEY|Static key V1)(?: BLOCK)?-{5}"
            r".*?(?:-{5}END [\w ]{0,60}-{5}|\Z))",
        ),
        ("private-lines", r"Private-Lines: \d+\s+(?P<bare>[\w+/=]{20,}+(?:\s[\w+/=]{20,}+)*+)"),
    ],
    " -": [
        (" -u", rf" -[uU] ?[\"']?[\w.@+\\-]{{0,100}}:(?P<odd>{_END}++)"),
        (
            "curl",
            rf"\bcurl{_LATER}(?:-[a-zA-Z]{{0,5}}[uU] ?|--(?:proxy-)?user[ =])[\"']?"
            rf"[^\s:\"']{{0,100}}:(?!//)(?P<bare>{_END}++)",
        ),
        ("curl", rf"\bcurl{_LATER}(?:-u ?|--user[ =])[\"']?(?P<odd>[\w-]{{16,200}}):"),
        ("curl", rf"\bcurl{_LATER}(?:-b|--cookie) [\"']?[\w.-]{{1,60}}=(?P<bare>[^\s\"']++)"),
        ("http", rf"\bhttps? (?:\S{{1,200}} ){{0,4}}(?:-a|--auth) \S{{1,60}}?:{_WORD}"),
        ("mysql", rf"\bmysql\w{{0,10}}{_LATER}-p{_WORD}"),
        ("mariadb", rf"\bmariadb{_LATER}-p{_WORD}"),
        ("login", _after(r"(?:docker|podman|az|oc|cf|registry|helm|skopeo) login", "-p")),
        ("smb", rf"\bsmb\w{{1,10}}{_LATER}-U ?[\"']?[^\s%]{{1,100}}%(?P<bare>{_END}++)"),
        ("lftp", rf"\blftp{_LATER}-u [\"']?[^\s,]{{1,100}},(?P<bare>{_END}++)"),
        (" -p ", rf" (?:-u|--user(?:name)?) \S{{1,100}} -p [\"']?(?![\d:.]+\s)(?P<odd>{_END}++)"),
        ("sshpass", rf"\bsshpass -p ?{_WORD}"),
        ("mongo", _after("mongo(?:sh|dump|restore|export|import)?(?= -| mongodb)", "-p")),
        ("-cli", _after("redis-cli|valkey-cli", "-a")),
        ("ldap", _after("ldap(?:search|add|modify|delete|whoami)", "-w")),
        ("sqlcmd", _after("sqlcmd", "-P")),
        ("mosquitto_", _after("mosquitto_[ps]ub", "-P")),
        ("ipmitool", _after("ipmitool", "-P")),
        ("zip", _after("zip|unzip", "-P")),
        ("ssh-keygen", _after("ssh-keygen", "-[NP]")),
        (
            "htpasswd",
            rf"\bhtpasswd -\w{{0,4}}b\w{{0,4}} \S{{1,200}} \S{{1,60}} {_WORD}",
        ),
        (" pass:", rf" -pass(?:in|out|word)? pass:{_WORD}"),
        ("securestring", rf"(?i)ConvertTo-SecureString (?:-String )?(?!-){_WORD}"),
        ("-stdin", rf"\becho {_WORD} ?\|[^\n|]{{0,200}}--password-stdin"),
    ],
    "auth": [
        (
            "authorization",
            rf"(?i)authorization[\\\"'\[\]:=>, ]{{1,12}}f?[\"'`]?(?:{_SCHEMES}) +"
            rf"(?!(?:auth\w*|tokens?|headers?|scheme|is|in|and|for)\b)(?P<bare>{_END}++)",
        ),
        (
            "auth",
            rf"(?i)auth(?:=|\()\(?{_PAIR}",
        ),
    ],
    ", ": [
        ("curl", rf"\bcurl{_LATER}-u[\"'], [\"'][^\s:]{{0,100}}:(?P<bare>{_END}++)"),
    ],
    "credential": [("", rf"(?i)credentials?(?:\.\w{{1,20}})?\({_PAIR}")],
    "?code=": [("", r"/api/[\w/-]{1,200}\?code=(?P<bare>[\w%=/-]{40,}+)")],
    "getconnection(": [("", rf"getConnection\([^,\n]{{1,200}}, ?{_PAIR}")],
    "chpasswd": [("", r":(?P<bare>[^\s:\"']{1,200}+)[\"']? ?\| ?(?:sudo )?chpasswd")],
    "login(": [("", rf"(?i)login\({_PAIR}")],
    "earer": [("", r"(?i)\bbearer(?: +|%20)(?P<odd>[\w.~+/=|-]{5,}[\w=])")],
    "ookie": [("", r"(?i)\bcookie[\\\"']{0,4}: ?[\\\"']{0,4}[\w.-]{1,60}=(?P<bare>[^\n\"'\\]++)")],
    "session=": [("", r"(?:_session|[?&]session)=(?P<odd>[\w%.+/=-]{20,}+)")],
    "kind: secret": [
        ("", r"(?m)^ {0,8}(?:data|stringData):\r?\n +(?P<bare>\S.*(?:\n {2,}\S.*)*+)")
    ],
    "identified ": [("", r"(?i)\bidentified (?:with \w{1,40} )?by [\"'](?P<bare>[^\"'\n]{1,200})")],
    "password ": [
        ("'", r"(?i)\b(?:with|encrypted|login) password '(?P<bare>[^'\n]{1,200})'"),
        ("login ", r"\bmachine \S{1,200}\s{1,20}login \S{1,200}\s{1,20}password (?P<bare>\S++)"),
    ],
    **{word: [("", _AFTER_PASSWORD_WORD)] for word in _PASSWORD_WORDS},
}
_SIGNS = tuple(_PLACES)


def masked(text: str, lowered: str) -> str:
    for sign in _SIGNS:
        if sign in lowered:
            for hint, pattern in _PLACES[sign]:
                if hint in lowered:
                    text = compiled(pattern).sub(_replace, text)
    return text


def _replace(found: re.Match[str]) -> str:
    group = found.lastgroup or 0
    value, (start, end) = found[group][:200], found.span(group)
    if stands_in(value.partition(":")[2] if group == "login" else value):
        return found[0]
    if group == "odd" and not is_odd(value):
        return found[0]
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]
