"""Claude Code pushes, runs `ambient wait --for pr` in the background, and is woken by a check."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.actors.sources.forge.github import GitHub, step
from tests.agents.model import Use
from tests.agents.sent import blocks

REMOTE = "git@127.0.0.1:acme/shop.git"
ERROR = "FAILED test_pay.py::test_fee - KeyError: 'currency'"


@pytest.fixture
def github(bare, git, tmp_path):
    """The forge of the agent's project, whose pushes go to a folder."""
    github, pushed = GitHub(), tmp_path / "pushed"
    git("init", "--bare", pushed)
    git("remote", "add", "origin", REMOTE)
    git("config", f"url.{pushed}.pushInsteadOf", REMOTE)
    git("switch", "-c", "fix")
    config = bare.home / ".config/ambient-awareness/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'[forge]\nurl = "{github.url}"\ntoken_env = "SHOP_TOKEN"\ninterval = 1\n')
    bare.environ["SHOP_TOKEN"] = "not-a-real-one"
    yield github
    github.stop()


@pytest.mark.parametrize("name", ["claude-code"])
def test_its_next_model_call_after_a_push_has_the_failed_check(github, agent, git, until):
    def output():
        return "".join(each.read_text() for each in agent.home.glob("tmp/**/*.output"))

    def check_the_push():
        until(lambda: "Waiting for news." in output() and not agent.model.script, 60)
        github.open(41, "acme:fix", git("rev-parse", "origin/fix").strip())
        github.run("tests", None)
        until(lambda: "checks: 1 pending" in agent.run(agent.ambient, "brief"))
        github.failed_job("tests", step(ERROR))

    wait = f"{shlex.quote(str(agent.ambient))} wait --for pr --timeout 60"
    push = Use("Bash", {"command": f"git push -u origin fix && {wait}", "run_in_background": True})
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(lambda: until(lambda: agent.model.requests, 60) and check_the_push())
        *_, idle, woken = requests = agent.prompt(
            "Push it", agent.shell("git commit --allow-empty -m Fix"), push, "I am waiting."
        )
        checking.result()
    assert len(requests) == 4
    [told] = blocks(woken)[len(blocks(idle)) :]
    assert "1 check failed on PR 41" in told
    assert told.count(ERROR) == 1 and ERROR in output()
