import gc
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import chdir, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import typer.main

from pcatool.cli import app
from pcatool.cli.main import execute
from pcatool.threads import BLAS_THREADS
from pcatool.workflow.outputs import figures as drawing
from tests.support import COMMAND, PATIENCE, A, Result

os.environ |= {
    "AWS_ACCESS_KEY_ID": "test-key",
    "AWS_SECRET_ACCESS_KEY": "test-secret-value",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "STORAGE_EMULATOR_HOST": "http://127.0.0.1:9",
}

# Without bytecode, every run of the command would compile it anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_collection_finish():
    """The collector need not look through the libraries and the tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time, and every test process must come to the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def one_blas_thread():
    """BLAS's threads spin while they wait for a core. Worker threads, and commands in other processes, are as ever."""
    with BLAS_THREADS.at(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def parsers_built_once():
    """Building a command's parser takes longer than most of the runs here."""
    application = cache(app.application)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(app, "application", lambda commands=app.COMMANDS: application(tuple(commands)))
        patch.setattr(typer.main, "get_command", cache(typer.main.get_command))
        yield


@pytest.fixture(scope="session", autouse=True)
def chart_library_bundled_once():
    """It takes a second. Commands in other processes still bundle their own."""
    bundling, scripts = drawing._bundling, []

    def once(cleanup):
        def library():
            if not scripts:
                scripts.append(bundling(cleanup)())
            return scripts[0]

        return library

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drawing, "_bundling", once)
        yield


@contextmanager
def piped_in(data):
    """This process's standard input is a pipe meanwhile."""
    reading, writing = os.pipe()

    def send():
        with suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(data)

    original = os.dup(0)
    os.dup2(reading, 0)
    os.close(reading)
    threading.Thread(target=send, daemon=True).start()
    try:
        yield
    finally:
        os.dup2(original, 0)
        os.close(original)


class Command:
    """The real command, from its arguments to its exit code. With `stdin=b""` it has a process of its own."""

    def __init__(self, capture):
        self._capture = capture

    def __call__(self, *arguments, code=0, stdin=None):
        arguments = [str(argument) for argument in arguments]
        if stdin != b"":
            self._capture.readouterr()
            with piped_in(stdin) if stdin else nullcontext():
                result = Result(execute(arguments), *self._capture.readouterr())
        else:
            done = subprocess.run([COMMAND, *arguments], input=stdin, capture_output=True, timeout=PATIENCE)
            result = Result(done.returncode, done.stdout, done.stderr)
        assert code is None or result.code == code, result.err
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).out)

    def error(self, *arguments, code=1, **options):
        return self.complaint(self(*arguments, code=code, **options), *arguments, code=code, **options)

    def complaint(self, result, *arguments, code=1, **options):
        """Every cure that any test meets is run, on a copy of the folder."""
        assert result.code == code, result.err
        assert "error: " in result.err and "Traceback" not in result.err
        if ", add -" in result.err:
            with TemporaryDirectory() as copy, chdir(shutil.copytree(".", copy, symlinks=True, dirs_exist_ok=True)):
                self(*arguments, *self.cure(*arguments, code=code, **options), **options)
        return result.err

    def cure(self, *arguments, code=1, **options):
        failure = self.json(*arguments, code=code, **options)
        assert failure.keys() == {"error", "hint", "cure"} and shlex.join(failure["cure"]) in failure["hint"]
        return failure["cure"]

    def cured(self, *arguments, **options):
        """The JSON summary of a command that must ask, once its cure is added."""
        cure = self.cure(*arguments, **options)
        assert cure
        return self.json(*arguments, *cure, **options)


@pytest.fixture
def pca(capfdbinary):
    return Command(capfdbinary)


@pytest.fixture
def a_csv():
    Path("a.csv").write_text(A)
    return "a.csv"


@pytest.fixture
def a_model(pca, a_csv):
    pca("fit", a_csv, "--save-model", "a.json")
    return "a.json"


@pytest.fixture
def small_blocks(monkeypatch):
    """Sets how many cells make a block, so that small tables cross block edges."""

    def set_cells(cells):
        for name in ("_FEWEST_CELLS", "_MOST_TEXT_CELLS", "_MOST_CELLS"):
            monkeypatch.setattr(f"pcatool.io.stream.source.{name}", cells)

    return set_cells


@pytest.fixture
def no_store(monkeypatch):
    """Every pass reads the input again, as for a table that does not fit."""
    monkeypatch.setattr("pcatool.io.stream.source.store_for", lambda *arguments: None)
