import pytest

from ambient_awareness.actors.sources.changes.values import differences
from ambient_awareness.events import Change
from ambient_awareness.renderers.changes import change_words


def words(name, old, new):
    return [change_words(each) for each in differences(name, old, new)]


@pytest.mark.parametrize(
    ("name", "text", "key"),
    [
        ("a.json", '{"db": {"pool": @, "x": 1}}', "db.pool"),
        ("a.json", '{"jobs": [{"name": "mail", "pool": @}, {"name": "b"}]}', "jobs.mail.pool"),
        ("a.json", '{\n// why\n"db": {\n"pool": @,\n},\n}', "db.pool"),
        ("a.toml", "[db]\npool = @ # why\n", "db.pool"),
        ("a.yaml", "---\ndb:\n  password: x\n  pool: @\nx: 1\n", "db.pool"),
        ("a.yaml", "env:\n- name: POOL\n  value: '@'\n- name: B\n  value: 2\n", "env.POOL.value"),
        ("a.yaml", "environment:\n  - POOL=@\n", "environment.POOL"),
        ("a.ini", "[web]\nx = 1\n[db]\npool = @\n", "db.pool"),
        ("a.properties", "! why\ndb.pool:@\n", "db.pool"),
        (".env", "API_KEY=abc\nexport POOL=@\n", "POOL"),
        ("redis.conf", "# it's so\nrequirepass x\nmaxclients @\n", "maxclients"),
        ("nginx.conf", "http {\nlocation /a {\n}\nlocation /b {\nn @;\n}\n}", "http.location /b.n"),
        ("a.toml", "max_tokens = @\n", "max_tokens"),
    ],
)
def test_a_value_is_given_from_old_to_new(name, text, key):
    assert words(name, text.replace("@", "20"), text.replace("@", "2")) == [f"{name}: {key} 20 → 2"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.json", '{"a":1,"b":[1,2]}', '{\n "b": [\n  1,\n  2\n ],\n "a": 1\n}\n'),
        ("a.yaml", "a:\n  b: x\nc: 1\n", "# why\r\nc: 1  # so\r\n\r\na:\r\n    b: 'x'\r\n"),
        ("a.ini", "[s]\na=1\nb=2", "; why\n[s]\nb = 2\n a = 1\n"),
        ("a.conf", "a {\nb 1;\n}\n", "a  {\n\tb   1;\n}\n"),
    ],
)
def test_comments_layout_and_order_are_no_change(name, old, new):
    assert words(name, old, new) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"db": {"password": "@"}}'),
        ("a.json", '{"credentials": {"@": ["@"]}}'),
        ("a.json", '{"env": [{"value": "@", "name": "DB_PASSWORD"}]}'),
        ("a.json", '{"args": ["--password", "@"]}'),
        ("a.json", '{"a": 1, "token": "@", "b'),
        ("a.json", '{"password":\n"@",'),
        ("a.json", '{"password":\n[\n"@",'),
        ("a.toml", 'url = "postgres://app:@<at>db/shop"'),
        ("a.toml", 'secret = """\n@\n"""'),
        ("a.yaml", "cert: |\n  @: x\n  @\n"),
        ("a.yaml", "password:\n  @\n"),
        ("a.yaml", "password: one\n  @\n"),
        ("a.yaml", "api_keys:\n- @\n"),
        ("a.yaml", "api_keys:\n- @ x\n"),
        ("a.yaml", "db: {user: a, password: @}\n"),
        ("a.yaml", "env:\n- name: DB_PASS\n  value: @\n"),
        ("a.yaml", "env:\n- value: @\n  name: DB_PASS\n"),
        ("a.yaml", "env:\n- name: GREETING\n  value: @\n"),
        ("a.yaml", "environment:\n  GREETING: @\n"),
        ("a.json", '{"run": ["redis-cli", "-a", "@"]}'),
        ("a.yaml", "kind: Secret\ndata:\n  db: @\n"),
        ("a.ini", "tls = -----BEGIN PRIVATE KEY-----\n@=\n-----END PRIVATE KEY-----\n"),
        ("a.ini", "# why\n-----BEGIN PRIVATE KEY-----\n@=a\n-----END PRIVATE KEY-----\n"),
        ("a.yaml", "# why\na: 1 # so\n-----BEGIN PRIVATE KEY-----\n@: a\n"),
        ("a.properties", "password=one\\\n@ two\n"),
        ("a.xml", "<password>@</password>"),
        ("a.xml", "<password>\n  @\n</password>"),
        ("a.xml", '<property name="password" value="@"/>'),
        ("redis.conf", "requirepass @\nmasterauth @\nuser app on >@ ~*\n"),
        ("nginx.conf", "fastcgi_param DB_PASSWORD @;"),
        (".env", 'GREETING=@\nNOTE="a\n@=b\n"\n'),
        ("secrets.yaml", "db: @"),
        ("secrets/db", "@ and more"),
        ("password", "@"),
    ],
)
def test_of_a_secret_only_the_change_is_told(name, text):
    old, new = (text.replace("@", each).replace("<at>", "@") for each in ("walrus", "heron"))
    changes = differences(name, old, new)
    assert changes
    assert "walrus" not in repr(changes)
    assert "heron" not in repr(changes)


def test_a_long_run_of_blanks_is_read_in_one_pass():
    assert words("a.conf", " " * 250_000 + "a 1", "a 2") == ["a.conf: a 1 → 2"]


def test_a_pin_is_hidden_though_it_is_a_number():
    assert words(".env", "DB_PASSWORD=1234", "DB_PASSWORD=4321") == [".env: DB_PASSWORD changed"]


def test_the_first_keys_are_named_and_the_rest_are_counted():
    changes = differences("a.ini", "x=1\ny=1", "a=1\nb=1\nc=1\nd=1\nx=2")
    named = ["x 1 → 2", "a none → 1", "b none → 1", "3 more keys changed"]
    assert [change_words(each) for each in changes] == [f"a.ini: {each}" for each in named]
    assert changes[-1].evidence == "+c = 1\n+d = 1\n-y = 1"


def test_a_number_that_became_text_is_a_change():
    assert words("a.json", '{"a": 2}', '{"a": "2"}') == ['a.json: a 2 → "2"']


@pytest.mark.parametrize(
    ("name", "good", "bad", "line"),
    [
        ("a.json", '{\n"a": 1,\n"b": 2\n}', '{\n"a": 1\n"b": 2\n}', 3),
        ("a.toml", 'a = "x"\n', "a = x\n", 1),
        ("a.yaml", "a: 1\nb: 2\n", "a: 1\n b: 2\n", 2),
    ],
)
def test_a_file_that_no_longer_parses_says_where(name, good, bad, line):
    assert words(name, good, bad) == [f"{name} no longer parses (line {line})"]
    assert words(name, bad, good) == [f"{name} parses again"]


@pytest.mark.parametrize("what", ["api env DB_PASSWORD", "a.json: db.password", "api key", "token"])
def test_whoever_sends_a_change_of_a_secret_has_it_masked(aware, what):
    aware.emit(Change(what=what, old="walrus"))
    aware.emit(Change(what="api max_tokens", old="100", new="200"))
    aware.flush()
    assert [(each.old, each.new) for each in aware.state.changes] == [("***", None), ("100", "200")]


@pytest.mark.parametrize("name", ["JAVA_TOOL_OPTIONS", "JAVA_OPTS", "GO_FLAGS", "JVM_ARGS"])
def test_a_variable_of_options_shows_them(name):
    said = words("billing.env", f"{name}=-Xmx256m", f"{name}=-Xmx16m")
    assert said == [f"billing.env: {name} -Xmx256m → -Xmx16m"]
