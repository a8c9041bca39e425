"""The README's first screen shows what an agent is really told."""

import re

from tests.launcher import CHECKOUT


def test_an_agent_is_told_and_held_as_the_readme_shows(git, new_agent, outside):
    def without_times(text):
        return re.sub(r"\d\d:\d\d|\d+s ago", "", text.strip())

    (git.path / "tax.py").write_text("RATE = 0.2\n")
    (git.path / "parser.py").write_text("")
    git("add", ".")
    git("commit", "-m", "Start the shop")
    agent, other = new_agent(agent="claude-code"), new_agent()
    agent.hook("start"), other.hook("start")
    agent.read("tax.py")
    other.edit("parser.py")
    outside("echo 'print(RATE)  # do not commit' >> tax.py")
    told = [agent.read("a.txt"), agent.run("git commit -am 'Fix the tax'")]
    shown = re.findall(r"```text\n(.*?)```", (CHECKOUT / "README.md").read_text("utf-8"), re.S)
    assert [*map(without_times, told)] == [*map(without_times, shown[:2])], "\n\n".join(told)
