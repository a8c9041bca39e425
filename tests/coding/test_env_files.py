import json
import os

import pytest

from ambient_awareness.actors.sources.worktree.secret_files import holds_secrets
from ambient_awareness.coding.files.env_files import env_news


@pytest.fixture
def news(tmp_path):
    """Writes a file, and gives what is then said."""

    def news(text=None, name=".env"):
        if text is not None:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        said, known = env_news(str(tmp_path), json.loads(news.stored))
        news.stored = json.dumps(known)
        return said.get(name)

    news.stored = json.dumps({"salt": "fixed", "files": {}})
    return news


def test_keys_are_named_once_and_values_never(news):
    news("DATABASE_URL=hunter2\nDEBUG=1\nPORT=80\n")
    assert news("DATABASE_URL=hunter3\nREDIS_URL=r\nPORT=80\n") == (
        ".env changed: DATABASE_URL has a new value; REDIS_URL added; DEBUG removed"
    )
    assert "hunter" not in news.stored
    assert news() is None


def test_the_first_look_says_nothing_and_salts_anew(tmp_path):
    (tmp_path / ".env").write_text("A=1\n")
    (said, first), (_, second) = (env_news(str(tmp_path), {}) for _ in range(2))
    assert said == {}
    assert first["salt"] != second["salt"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_another_way_to_write_the_same_is_no_news(news, encoding):
    news("A=1\nB=two\n")
    assert news("export B='two' # why\r\n\r\n# C=3\r\nA = 1".encode(encoding)) is None


@pytest.mark.parametrize("name", [".env", ".env.local", ".envrc", "prod.env", "api/.env"])
def test_a_file_comes_and_goes(news, tmp_path, name):
    assert news() is None
    assert news("A=1\nB=\n", name) == f"{name} was created, with A, B"
    (tmp_path / name).unlink()
    assert news(name=name) == f"{name} was removed"


@pytest.mark.parametrize("name", [".env.example", ".env.local.sample", ".env.swp", ".env/pyvenv"])
def test_templates_and_copies_are_left_out(news, name):
    news("A=1\n", name)
    assert json.loads(news.stored)["files"] == {}


@pytest.mark.parametrize("quotes", ['""', "''", "``", ("", ""), ('"', "")])
@pytest.mark.parametrize("body", ["MIIEvQ\nAB8=", "MIIEvQ\nQW==", "MCowBQYDK2VwAyE="])
def test_a_line_of_a_key_is_never_a_name(news, quotes, body):
    pem = f"{quotes[0]}-----BEGIN KEY-----\n{body}\n-----END KEY-----{quotes[1]}"
    said = news(f"A=1\nKEY={pem}\nZ=1\n")
    assert said.replace("KEY, ", "") == ".env was created, with A, Z"


@pytest.mark.parametrize("quote", "\"'`")
def test_a_change_inside_a_long_value_is_its_keys(news, quote):
    news(f"KEY={quote}x\ninner=1\n{quote}\n")
    assert news(f"KEY={quote}x\ninner=2\n{quote}\n") == ".env changed: KEY has a new value"


def test_many_keys_are_counted(news):
    assert news("".join(f"K{n}=1\n" for n in range(30))).endswith(" and 22 more")


def test_a_pipe_or_a_huge_file_says_nothing(news, tmp_path):
    news("A=1\n")
    assert news("B=1\n" * 100_000) is None
    (tmp_path / ".env").unlink()
    os.mkfifo(tmp_path / ".env")
    assert news() is None


def test_a_worktree_hears_once_of_the_ignored_file_that_it_lacks(git, tmp_path):
    for name, text in {".gitignore": ".env\n", ".env": "A=1", ".envrc": "B=1"}.items():
        (git.path / name).write_text(text)
    git("worktree", "add", linked := str(tmp_path / "linked"))
    said, known = env_news(linked, {})
    assert said == {".env": "This worktree has no .env, which the main checkout has"}
    assert env_news(linked, known)[0] == env_news(str(git.path), {})[0] == {}


def test_files_of_secrets_are_known_by_name():
    secret = """.env api/.env.production .env.bak .envrc tls/a.PEM a.key .ssh/id_rsa id_ed25519_work
        .aws/credentials .git-credentials .npmrc .pypirc .netrc prod.tfvars a.tfstate.backup
        k8s/secrets.yaml db-secret.yml client_secret_12.json kubeconfig .kube/config secrets/db"""
    plain = """secrets.py credentials.ts .env.example id_rsa.pub keys.py docs/secrets.md env.py
        src/secrets/store.go config secretary.json main.tf kubeconfig.go environment.yml"""
    assert [name for name in secret.split() if not holds_secrets(name)] == []
    assert [name for name in plain.split() if holds_secrets(name)] == []
