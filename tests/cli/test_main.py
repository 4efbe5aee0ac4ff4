import os
import signal
import subprocess
import sys
from importlib import metadata

import pytest

HEADRACE = [sys.executable, "-m", "headrace"]


def test_version(command):
    result = command("--version")
    assert (result.status, result.out) == (0, f"headrace {metadata.version('headrace')}\n")


@pytest.mark.parametrize("name", ["demo", "bench", "check", "preview", "doctor"])
def test_each_command_has_help_and_json(command, name):
    assert name in command("--help").out
    result = command(name, "--help")
    assert result.status == 0
    assert "--json" in result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "COMMAND"),
        (["dance"], "invalid choice"),
        (["doctor", "--loud"], "--loud"),
        (["demo", "--data", "nowhere"], "'nowhere' does not exist"),
        (["demo", "--data", __file__], "is not a folder"),
        (["demo", "--seconds", "nan"], "not a time"),
        (["demo", "-o", "photo.jpg"], "must name a .png"),
        (["demo", "-o", "nowhere/sheet.png"], "folder is missing"),
        (["demo", "--save-data", os.path.dirname(__file__)], "new or empty folder"),
        (["bench", "--rounds", "0"], "1 or more"),
        (["bench", "--workloads", "train,fly"], "'fly' is not one of train, validate"),
        (["bench", "--dali-python", "./nothing"], "is not a program"),
    ],
)
def test_a_wrong_call_exits_with_2(command, arguments, message):
    result = command(*arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_an_unknown_argument_cannot_drive_the_terminal(command):
    result = command("doctor", "\x1b[2J\x9b\u202e\udcff")
    assert r"\x1b[2J\x9b\u202e\udcff" in result.err


def test_commands_load_only_what_they_need():
    program = (
        "import sys; from headrace.cli import main; main(['doctor']);"
        "print({'torch', 'tqdm', 'headrace.cli._demo', 'headrace.cli._bench'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.endswith("set()\n")


@pytest.mark.parametrize("arguments", [["doctor"], ["doctor", "--json"]])
def test_a_closed_pipe_is_quiet(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*HEADRACE, *arguments], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


def test_ctrl_c_is_quiet_and_leaves_nothing(images, tmp_path):
    with subprocess.Popen(
        [*HEADRACE, "demo", "--data", images, "--seconds", "100"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        # A test run that a shell has put in the background ignores SIGINT, as would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stderr.read(1)  # The progress bar has started.
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()

    assert process.returncode == 128 + signal.SIGINT
    assert errors.endswith(b"headrace: interrupted\n")
    assert b"Traceback" not in errors
    assert not list(tmp_path.iterdir())
