import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness.events.masking import mask, providers, safe_name, safe_text
from benchmarks.masking import forms
from benchmarks.masking.adversarial import PIECES
from benchmarks.masking.generating import cases, filled


def made(form):
    return filled(form, random.Random(1))[0]


@pytest.mark.parametrize("value", ["hunter" + "2", "mon" + "key", made("«a32»")])
@pytest.mark.parametrize(
    "form",
    [
        "api_key: X",
        "POSTGRES_PASSWORD: X",
        "{ apiKey: 'X' }",
        'api_key: str = "X"',
        "deploy --token X",
        "['--password', 'X']",
        "DB_PASS=X",
        "curl -u admin:X https://shop.example",
        '{"body": "{\\"password\\": \\"X\\"}"}',
        "https://shop.example/?access_token=X&page=2",
        "Server=db;Password=X;Encrypt=true",
        "mysql -u root -pX shop",
        "<password>X</password>",
    ],
)
def test_only_the_value_is_masked(form, value):
    assert mask(form.replace("X", value)) == form.replace("X", "***")


@pytest.mark.parametrize(
    ("form", "masked"),
    [
        ("postgres://shop:«a6»/«a6»@db/main", "postgres://***@db/main"),
        ("https://api.telegram.org/bot«d9»:AA«u33»/getMe", "https://api.telegram.org/bot***/getMe"),
        (
            "a -----BEGIN PGP PRIVATE KEY BLOCK-----⏎«b64»⏎-----END PGP PRIVATE KEY BLOCK----- b",
            "a *** b",
        ),
        (
            "kind: Secret⏎data:⏎  url: «b40»⏎type: Opaque",
            "kind: Secret\ndata:\n  ***\ntype: Opaque",
        ),
        ("use ghp_«a10»\x1b[0m«a26» now", "use *** now"),
        ("\x1b[1mapi_key\x1b[0m=\x1b[32m«a20»\x1b[0m", "api_key=***"),
        ("DB_PASS:«a9»7", "DB_PASS:***"),
        ("数据库密码\uff1a«a9»7。谢谢", "数据库密码\uff1a***。谢谢"),
        ("Пароль: «a9»7", "Пароль: ***"),
        ("ghp_«a10»\u200b«a26»", "***"),
        ("ghp_«a20»\u200b«a16»", "***"),
    ],
)
def test_what_is_around_a_credential_stays(form, masked):
    assert safe_text(made(form)) == masked


@pytest.mark.parametrize(
    "text",
    [
        "if token == None",
        "if password != other:",
        "pad_token=eos",
        "tokenizer.pad_token = tokenizer.eos_token",
        "token = read_token(path)",
        "connect(password=password, api_key=self.api_key)",
        'api_key = os.environ["API_KEY"]',
        "def login(password: str, token: str | None = None):",
        "API_KEY=$API_KEY DB_PASSWORD=${DB_PASSWORD} TOKEN=<your token>",
        "password: ${{ secrets.DB }}",
        "PWD=/home/dev/Shop2",
        "PASSWORD_FILE=/run/secrets/db",
        "token: refresh it before it expires",
        "password: must have 8 characters",
        "Add the --token option (#1234)",
        "Fix resetting a password (#1234)",
        "SyntaxError: Unexpected token: 'else'",
        "--- PASS: TestRetry2 (0.01s)",
        "pass=3 fail=0 first_pass=true bypass=cache1",
        "tests/test_token.py::test_password[sha256]",
        "secret_key.py:12: undefined name",
        made("cache_key=«h32» commit «h40» id=«h8»-«h4»-«h4»-«h12»"),
        "ssh://git@git.example/shop.git",
        "http://localhost:5173/@vite/client",
        "docker run -u 1000:1000 -p 8080:80 shop",
        "sk-fix-the-retry-for-issue-1234",
        '["password", "email"]',
        "tests/test_auth.py::test_token[abc123]",
        "FAILED test_password: AssertionError",
        "the check of refresh_token: revoked",
        "job:reset-password:42abc9",
        'wrong password for user "alice1987"',
        made('{"api_key": null, "request": "«h32»"}'),
        made('password reset user="«h32»"'),
    ],
)
def test_what_is_no_credential_stays(text):
    assert safe_text(text) == text


@pytest.mark.slow
@given(st.text("0123456789abcdef", min_size=providers.SHORTEST, max_size=200))
@settings(derandomize=True, max_examples=200)
def test_no_providers_token_is_a_plain_hash_so_those_need_no_search(text):
    assert not re.search(providers._TOKEN, text)


def test_few_generated_secrets_are_missed_and_masking_twice_changes_nothing():
    generated = list(cases(4))
    masked = [mask(case.text) for case in generated]
    missed = [case for case, text in zip(generated, masked, strict=True) if case.shows_in(text)]
    assert len(missed) < len(generated) * 0.02
    assert [each.form for each in missed if each.form in forms.TOKENS] == []
    assert list(map(mask, masked)) == masked


def test_half_a_credential_does_not_move_up_into_the_place_of_a_long_one():
    text = f"password={made('«a1081»')} ghp_{made('«a36»')}"
    assert not re.search("ghp_.", safe_text(text, 100))


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, "\n", "*", "é", "\u0301"])), st.integers(20, 80))
def test_hostile_text_is_made_safe_once_and_for_all(pieces, limit):
    text = "".join(pieces)
    once = safe_text(text, limit)
    assert safe_text(once, limit) == once
    assert safe_name(safe_name(text)) == safe_name(text)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("PASSWORD=correct horse battery", "PASSWORD=***"),
        ("export DB_PASS=the cat is on a mat\nUSER=ann", "export DB_PASS=***\nUSER=ann"),
        ("PASSWORD=no more 2 secrets # ours", "PASSWORD=*** # ours"),
        ("CLIENT_SECRET=correct horse USER=ann", "CLIENT_SECRET=*** USER=ann"),
        ("password = correct horse battery", "password = ***"),
        ("db:\n  password: correct horse battery\n  port: 1", "db:\n  password: ***\n  port: 1"),
        ("Password=correct horse;User=ann", "Password=***;User=ann"),
        ("-e 'PASSWORD=correct horse' app", "-e 'PASSWORD=***' app"),
        (r"PASSWORD=correct\ horse\ battery ./run", "PASSWORD=*** ./run"),
        ("Set PASSWORD=correct horse battery", "Set PASSWORD=***"),
        ("SECRET_KEY=correct horse battery", "SECRET_KEY=***"),
        ("export PASSWORD=well, salt & pepper", "export PASSWORD=***"),
        ("PASSWORD=monkey, USER=ann", "PASSWORD=***, USER=ann"),
        *((each, each) for each in ("password: add strength meter", "reset-password: Fix expiry")),
        ("PASSWORD=x make test", "PASSWORD=*** make test"),
        ("PASSWORD=x CI=1 make test", "PASSWORD=*** CI=1 make test"),
        ("PASSWORD=x unheard-of --now && ls", "PASSWORD=*** --now && ls"),
        ("login --password=monkey host", "login --password=*** host"),
        ("GET /?password=monkey HTTP/1.1", "GET /?password=*** HTTP/1.1"),
        ("Set PASSWORD=hunter2 in the file", "Set PASSWORD=*** in the file"),
        *((each, each) for each in ("password: must be longer", "password = old or new")),
        *((each, each) for each in ("Fix password: reset mail", "PASSWORD=$PASSWORD deploy now")),
    ],
)
def test_a_password_of_several_words_is_masked_whole(text, masked):
    assert mask(text) == mask(masked) == masked
