import traceback

import pytest

from ambient_awareness import Config
from ambient_awareness.config.loading import ConfigError, load_config

SECRET = "hunter2-zx9"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"max_token": None}, "unknown config key 'max_token' (did you mean 'max_tokens'?)"),
        (
            {"backends": {"llm": {"ulr": SECRET}}},
            "config key 'backends.llm' has the unknown key 'ulr' (did you mean 'url'?)",
        ),
        (
            {"webhook": f"ftp://ann:{SECRET}@example.invalid"},
            "config key 'webhook.url' must be a URL that starts with http:// or https://",
        ),
        (
            {"nats": f"nats://ann:{SECRET}@example.invalid:0"},
            "config key 'nats.url' must be a URL that starts with nats:// or tls://",
        ),
        (
            {"forge": {"token_env": SECRET}},
            "config key 'forge.token_env' must be the name of an environment variable, "
            "not its value",
        ),
        ({"sources": "git"}, "config key 'sources' must be a list"),
        ({"max_users": True}, "config key 'max_users' must be a valid integer"),
        ({"travel_kmh": "34"}, "config key 'travel_kmh' must be a valid number"),
        ({"tick_seconds": float("nan")}, "config key 'tick_seconds' must be a finite number"),
    ],
)
def test_an_error_names_the_key_and_repeats_no_value(given, message):
    with pytest.raises(ConfigError) as caught:
        load_config(given)
    assert (str(caught.value), caught.value.key) == (message, next(iter(given)))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_names_may_be_in_capitals():
    given = Config(sources=["Git"], sections=["ALERTS"], profile="Ops")
    assert given == Config(sources=["git"], sections=["alerts"], profile="ops")
