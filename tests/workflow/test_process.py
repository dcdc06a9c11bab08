"""The exit code tells what happened, whenever a signal comes and whichever stream fails."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import COMMAND, PATIENCE, files, write

# Sends the command a signal when it first calls a function of that name, or imports that module.
SIGNALLED = """
import os, sys
name, number = sys.argv.pop(1), int(sys.argv.pop(1))
parent = os.getpid()

class Finalised:
    def __del__(self):  # An exception from here would be swallowed.
        os.kill(parent, number)
        for _ in range(1000): pass

def watch(frame, event, function):
    names = frame.f_code.co_qualname, frame.f_globals.get("__name__"), getattr(function, "__name__", "")
    if event in ("call", "c_call") and name in names and os.getpid() == parent:
        sys.setprofile(None)
        Finalised()

from pcatool.__main__ import main
sys.setprofile(watch)
main()
"""
BEFORE_PUBLISHING = ["pcatool.errors", "numpy", "fchmod", "_SheetWriter.write", "Publication.commit"]
FROM_PUBLISHING_ON = ["StagedFile.publish", "Run._tell", "Publication.__exit__"]


@pytest.mark.parametrize("moment", BEFORE_PUBLISHING + FROM_PUBLISHING_ON)
def test_a_signal_at_an_awkward_moment(a_csv, tmp_path, moment):
    write("out/model.json", "earlier")
    os.mkdir("tmp")
    before, number = files(), [signal.SIGTERM, signal.SIGINT, signal.SIGHUP][len(moment) % 3]
    done = subprocess.run(
        [sys.executable, "-c", SIGNALLED, moment, str(int(number)), "fit", a_csv, "--out-dir=out", "-os.xlsx", "-q"],
        capture_output=True,
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stderr, os.listdir("tmp")) == (128 + number, b"", [])
    if moment in BEFORE_PUBLISHING:
        assert files() == before
    else:
        assert files().keys() == {*before, "s.xlsx", "out/loadings.csv", "out/variance.csv"}
        assert json.loads(Path("out/model.json").read_text())["rows"] == 5


def run(*arguments, full):
    with open("/dev/full", "w") as device:
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, full: device}
        return subprocess.run([COMMAND, *arguments], timeout=PATIENCE, **streams).returncode


def test_a_full_standard_error_changes_no_exit_code(a_csv, a_model):
    assert run("fit", a_csv, "-o", "s.csv", full="stderr") == 0 and os.path.exists("s.csv")
    far = write("far.csv", "x,y\n900,900\n")
    assert run("outliers", far, "-m", a_model, "--fail-above", "0.1", "-o", "v.csv", full="stderr") == 3


def test_a_document_that_cannot_be_printed_publishes_nothing(a_csv):
    write("s.csv", "earlier")
    before = files()
    assert run("fit", a_csv, "-o", "s.csv", "--save-model", "m.json", "--json", full="stdout") == 1
    assert files() == before


def test_a_failure_to_publish_prints_one_document(pca, a_csv, monkeypatch):
    def refuse(*names):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "replace", refuse)
    assert "s.csv: cannot write it" in pca.json("fit", a_csv, "-o", "s.csv", code=1)["error"]


@pytest.mark.parametrize("use", ["from pcatool.__main__ import main; main()", "import pcatool; pcatool.fit"])
def test_windows_is_told_what_it_needs(use):
    script = f"import signal, sys; del signal.SIGHUP; sys.modules['fcntl'] = None; sys.platform = 'win32'; {use}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    lines = done.stderr.splitlines()
    assert done.returncode == 1 and "POSIX" in lines[-1] and "WSL" in lines[-1]
    assert len(lines) == 1 or "main" not in use
