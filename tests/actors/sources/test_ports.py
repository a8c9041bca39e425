import os
import socket
import subprocess
import sys

import pytest

from ambient_awareness.actors.sources.ports import PortsSource, holders, sockets, source
from ambient_awareness.events import encode
from tests.actors.sources.polling import poll
from tests.actors.sources.real_git import Folder, isolate
from tests.programs import installed, program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's own calls")

# Listens on each HOST/PORT, forks for each "fork", and runs each line of its input.
SERVER = """
import os, socket, sys
held = []
for word in sys.argv[1:]:
    host, slash, port = word.partition("/")
    if slash:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        held.append(socket.create_server((host, int(port)), family=family))
    elif word == "fork" and os.fork() == 0:
        sys.stdin.read()
        os._exit(0)
print(*(each.getsockname()[1] for each in held), flush=True)
for line in sys.stdin:
    print(eval(line), flush=True)
"""


def free_port():
    """One below the ephemeral ports, as a server's usually is."""
    for port in range(20000 + os.getpid() % 1000 * 10, 32000):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise AssertionError("no port is free")


def stop(process):
    process.stdin.close()
    process.stdout.read()  # Its workers have ended too.
    process.wait()


def ask(process, code):
    print(code, file=process.stdin, flush=True)
    return process.stdout.readline().strip()


@pytest.fixture
def project(tmp_path):
    (tmp_path / "shop" / "web").mkdir(parents=True)
    return tmp_path / "shop"


@pytest.fixture
def serve(project, tmp_path):
    started = []

    def serve(*words, cwd=project, script="server.py", command=None, **options):
        (path := tmp_path / "bin" / script).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SERVER)
        command = command or [sys.executable, "-S", path, *(words or ["127.0.0.1/0"])]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started.append(process := subprocess.Popen(command, cwd=cwd, **pipes, **options))
        process.ports = [int(each) for each in process.stdout.readline().split()]
        process.port = process.ports[0]
        return process

    yield serve
    for each in started:
        stop(each)


@pytest.fixture
def read(project):
    def read():
        (status,) = poll(PortsSource("ports", 30, project))
        return {each.port: each.program for each in status.ports}

    return read


@pytest.fixture
def aware(make, project):
    return make(project, config={"sources": ["ports"], "profile": "coding"}).start()


def news(aware, line):
    aware.flush()
    with aware.turn("next") as turn:
        turn.reply("done")
    aware.flush()
    return line(turn.context, "Since last chat")


def test_only_the_listeners_of_the_project_are_found_and_none_is_connected_to(
    read, serve, project, tmp_path
):
    (tmp_path / "shop2").mkdir()
    serve(cwd=tmp_path / "shop2")
    top, below = serve("127.0.0.1/0", "fork", "fork"), serve(cwd=project / "web")
    ask(below, "held.append(socket.socket()) or held[-1].bind(('127.0.0.1', 0))")
    assert read() == {top.port: "python", below.port: "python"}
    assert ask(below, "__import__('select').select(held[:1], [], [], 0)[0]") == "[]"


def test_ipv6_counts_and_a_port_in_both_families_counts_once(read, serve):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("there is no IPv6")
    port = free_port()
    serve(f"127.0.0.1/{port}", f"::1/{port}")
    only_six = serve("::1/0")
    assert read() == {port: "python", only_six.port: "python"}


def test_our_own_sockets_are_left_out_even_in_another_worker(read, serve, project, monkeypatch):
    monkeypatch.chdir(project)
    with socket.create_server(("127.0.0.1", 0)) as ours:
        worker = serve(pass_fds=[ours.fileno()])
        assert read() == {worker.port: "python"}


def test_ephemeral_ports_of_debuggers_and_notebooks_are_left_out(read, serve):
    app = serve(f"127.0.0.1/{free_port()}", "127.0.0.1/0")
    serve(*["127.0.0.1/0"] * 5)
    assert read() == {app.port: "python"}


def test_editors_and_agents_are_left_out(read, serve):
    for script in ("ambient", "gemini", ".vscode-server/extensions/helper.py"):
        serve(script=script)
    app = serve("127.0.0.1/0", "code")
    assert read() == {app.port: "python"}


def test_node_is_called_node(read, serve):
    code = """const s = require("net").createServer().listen(0, "127.0.0.1", () =>
        console.log(String(s.address().port))); process.stdin.on("end", process.exit).resume()"""
    node = serve(command=[program("node"), "-e", code])
    assert read() == {node.port: "node"}


def test_a_name_that_is_not_text_and_a_command_line_stay_out(aware, serve, line):
    app = serve("127.0.0.1/0", "--password=hunter2")
    ask(app, r"open('/proc/self/comm', 'wb', 0).write(b'caf\xe9\x1b hunter2')")
    aware.tick()
    assert line(aware.briefing(), "Listening").startswith(f"{app.port} caf")
    assert b"hunter" not in encode(*aware.state.open_ports.values())
    assert "\x1b" not in aware.briefing().text


@pytest.mark.slow
def test_a_process_that_cannot_be_read_costs_only_itself(serve, project, python):
    app, closed = serve(), serve()
    ask(closed, "__import__('ctypes').CDLL(None).prctl(4, 0, 0, 0, 0)")  # PR_SET_DUMPABLE
    code = f"""
from pathlib import Path
from ambient_awareness.actors.sources.base import Context
from ambient_awareness.actors.sources.ports import PortsSource
(status,) = PortsSource("ports", 30, Path({str(project)!r})).poll(Context())
print(*(each.port for each in status.ports))"""
    if os.geteuid() == 0:
        if not (setpriv := installed("setpriv")):
            pytest.skip("root reads every process")
        drop = [setpriv, "--bounding-set=-sys_ptrace", sys.executable]
        stop(app)
        app = serve(command=[*drop, "-c", SERVER, "127.0.0.1/0"])
        done = subprocess.run([*drop, "-c", code], capture_output=True, text=True)
    else:
        done = python(code)
    assert done.stdout.split() == [str(app.port)], done.stderr


def test_a_nested_workspace_keeps_its_own_ports(make, serve, project, line):
    top, below = serve(), serve(cwd=project / "web")
    aware = make([project, project / "web"], config={"sources": ["ports"]}).start()
    assert line(aware.briefing(), "Listening[shop]") == f"{top.port} python"
    assert line(aware.briefing(), "Listening[web]") == f"{below.port} python"
    assert news(aware, line) is None
    assert "Listening" not in aware.briefing(profile="customer").text


def test_processes_are_searched_only_when_something_changed(serve, project, tmp_path, monkeypatch):
    app, ports = serve(), PortsSource("ports", 30, project)
    if (table := sockets.listening()) is None:
        pytest.skip("this kernel has no sock_diag")
    monkeypatch.setattr(sockets, "listening", lambda: table)  # Other tests' servers come and go.
    assert len(poll(ports)) == 1
    with monkeypatch.context() as patch:
        patch.delattr(holders.Holders, "_search")
        assert poll(ports, "periodic") == []
        assert len(poll(ports, "periodic", must_resend=True)) == 1
    ask(app, f"os.chdir({str(tmp_path)!r})")
    assert [each.ports for each in poll(ports, "periodic")] == [()]


def test_where_netlink_is_forbidden_each_look_searches(serve, project, monkeypatch):
    monkeypatch.setattr(sockets, "_NETLINK_SOCK_DIAG", 99)
    poll(ports := PortsSource("ports", 30, project))
    app = serve()
    assert [each.port for each in poll(ports, "periodic")[0].ports] == [app.port]


def test_a_port_that_comes_or_goes_is_news(aware, clock, serve, line):
    assert "Listening" not in aware.briefing().text
    app = serve()
    clock.advance(30)
    assert news(aware, line) == f"python now listens on {app.port}"
    stop(app)
    clock.advance(30)
    assert news(aware, line) == f"python stopped listening on {app.port}"
    assert "Listening" not in aware.briefing().text


def test_a_restart_and_a_port_that_came_and_went_unheard_are_no_news(aware, clock, serve, line):
    app = serve(f"127.0.0.1/{free_port()}")
    clock.advance(30)
    assert news(aware, line)
    stop(app)
    passing = serve()
    clock.advance(30)
    stop(passing)
    serve(f"127.0.0.1/{app.port}")
    clock.advance(30)
    assert news(aware, line) is None
    assert line(aware.briefing(), "Listening") == f"{app.port} python"


def test_an_open_turn_hears_within_three_seconds(aware, clock, serve):
    with aware.turn("start the server") as turn:
        aware.flush()
        clock.advance(0)
        app = serve()
        clock.advance(3)
        assert f"Listening: {app.port} python" in turn.update()
        stop(app)
        clock.advance(3)
        assert "No longer applies: Listening" in turn.update()


def test_what_changed_during_a_restart_is_news(make, project, tmp_path, serve, line):
    options = {"config": {"sources": ["ports"]}, "store": tmp_path / "store"}
    app = serve()
    make(project, **options).start().stop()
    stop(app)
    aware = make(project, **options).start()
    assert f"python stopped listening on {app.port}" in news(aware, line)


def test_ports_beyond_the_cap_are_counted_and_never_called_gone(
    aware, clock, serve, line, monkeypatch
):
    monkeypatch.setattr(source, "MAX_PORTS", 1)
    serve()
    clock.advance(30)
    news(aware, line)
    low = serve(f"127.0.0.1/{free_port()}")
    clock.advance(30)
    assert line(aware.briefing(), "Listening") == f"{low.port} python (+1 more)"
    assert news(aware, line) == f"python now listens on {low.port}"


def test_a_server_in_another_worktree_is_left_out_even_once_that_is_removed(
    serve, project, tmp_path, monkeypatch
):
    isolate(tmp_path / "home", monkeypatch)
    repo, fix = Folder(project).init(), project / ".claude/worktrees/fix"
    repo.git("worktree", "add", str(fix))
    Folder(project / "web").init()
    ours, theirs = serve(cwd=project / "web"), serve(cwd=fix / "src")
    (status,) = poll(PortsSource("ports", 30, fix))
    assert [each.port for each in status.ports] == [theirs.port]
    (status,) = poll(watching := PortsSource("ports", 30, project))
    assert [each.port for each in status.ports] == [ours.port]
    repo.git("worktree", "remove", str(fix))
    assert poll(watching) == []
