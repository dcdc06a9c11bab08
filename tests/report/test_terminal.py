"""What a person at a terminal sees."""

import os
import pty
import re
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from pcatool.cli.commands import COMMANDS
from pcatool.cli.options import USUAL
from tests.support import BLAS_SETTINGS, COMMAND, PENGUINS, planted, save, write


def on_a_terminal(*arguments, feed=None, **environment):
    ours, theirs = pty.openpty()
    settings = {"TERM": "xterm-256color", "LANG": "C.UTF-8", **BLAS_SETTINGS, **environment}
    streams = {"stdin": subprocess.PIPE if feed else theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([COMMAND, *map(str, arguments)], env=settings, **streams) as process:
        os.close(theirs)
        if feed:
            feed(process.stdin)
        screen = b""
        with suppress(OSError):
            while data := os.read(ours, 1 << 16):
                screen += data
    os.close(ours)
    return screen.decode()


def plain(screen):
    return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", screen)


def test_fit_draws_and_previews():
    screen = on_a_terminal("fit", PENGUINS, "--scale", "--label", "year")
    text = plain(screen)
    assert "\x1b[" in screen and "■ Gentoo" in text and "Save them all with -o" in text
    assert text.count("Torgersen") == 6 and "-1.841" in text
    assert "\x1b[38" not in on_a_terminal("fit", PENGUINS, NO_COLOR="1")


def test_markup_and_escapes_in_names_stay_text():
    name = save("t.csv", planted(9, 1), **{"weight [kg]": range(0, 90, 10), "[/s] :smile:": ["\x1b]0;x\x07[red]"] * 9})
    screen = on_a_terminal("fit", name)
    assert "\x1b]" not in screen and "\x07" not in screen
    assert all(text in plain(screen) for text in ("weight [kg]", "[/s] :smile:", r"\x1b]0;x\x07[red]"))


def test_long_work_shows_progress():
    def slowly(pipe):
        pipe.write(b"x,y\n" + b"1,2\n3,5\n" * 200_000)
        time.sleep(0.8)
        pipe.write(b"4,1\n" * 400_000)
        pipe.close()

    assert re.search(r"reading.*MB", plain(on_a_terminal("fit", "--save-model", "m.json", feed=slowly)))


def test_a_terminal_is_never_read_as_input():
    assert "no input was given" in on_a_terminal("fit")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_opens_with_examples(pca, command):
    text = plain(pca(command, "--help").out)
    assert text.index("Examples:") < text.index("--help") and "Running" in text


@pytest.mark.parametrize("command", COMMANDS)
def test_short_help_fits_on_a_screen(pca, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    short, whole = (pca(command, option).out.splitlines() for option in ("-h", "--help"))
    options = [line for line in short if re.match(r"  (-|[A-Z]{5} )", line)]
    assert len(short) <= 30 and {*options} <= {*whole} and len(options) >= len(USUAL.get(command, "").split())


def test_each_option_of_fit_takes_one_line_of_80_columns(pca, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = pca("fit", "--help").out.splitlines()
    options = [line for line in lines[lines.index("Components:") :] if line.startswith(" ")]
    assert len(options) > 50 and max(map(len, lines)) <= 80
    assert [line for line in options if not line.startswith("  -")] == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pyarrow"}),
        (["--version"], {"numpy", "pyarrow"}),
        (["fit", "--help"], {"numpy", "pyarrow"}),
        (["fit", PENGUINS, "--save-model", "m.json", "-o", "s.parquet"], {"pandas", "scipy", "rich"}),
        (["fit", PENGUINS.with_name("wine.parquet")], {"pandas", "scipy", "rich"}),
    ],
)
def test_only_what_is_needed_is_loaded(arguments, unwanted):
    log = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pcatool", *arguments], capture_output=True, check=True
    )
    assert not unwanted & set(re.findall(r"\| +(\w+)\n", log.stderr.decode()))


def test_completion():
    def completions(line):
        words = {"_PCATOOL_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return subprocess.run([COMMAND], env=words, capture_output=True, text=True, check=True).stdout.split()

    write("data.csv", "")
    assert completions("pcatool tr") == ["transform"]
    assert completions("pcatool fit --kee") == ["--keep-variance"]
    assert completions("pcatool fit --solver it") == ["iterative"]
