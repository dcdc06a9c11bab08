import json
import os
import shlex
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from pcatool.cli.main import execute
from tests.support import COMMAND, A, Result

os.environ |= {
    "AWS_ACCESS_KEY_ID": "test-key",
    "AWS_SECRET_ACCESS_KEY": "test-secret-value",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "STORAGE_EMULATOR_HOST": "http://127.0.0.1:9",
}


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time, and every test process must come to the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Command:
    """The real command, from its arguments to its exit code. It runs in this process unless it needs a pipe."""

    def __init__(self, capture):
        self._capture = capture

    def __call__(self, *arguments, code=0, stdin=None):
        arguments = [str(argument) for argument in arguments]
        if stdin is None:
            self._capture.readouterr()
            result = Result(execute(arguments), *self._capture.readouterr())
        else:
            done = subprocess.run([COMMAND, *arguments], input=stdin, capture_output=True, timeout=60)
            result = Result(done.returncode, done.stdout, done.stderr)
        assert code is None or result.code == code, result.err
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).out)

    def error(self, *arguments, code=1, **options):
        """Every cure that any test meets is run, on a copy of the folder."""
        result = self(*arguments, code=code, **options)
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
