"""Whatever goes wrong, earlier outputs stay whole."""

import errno
import json
import os
import resource
import signal
import stat
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from tests.support import (
    BLAS_SETTINGS,
    COMMAND,
    PATIENCE,
    PENGUINS,
    A,
    close,
    components,
    files,
    full_svd,
    planted,
    save,
    wait_until,
    write,
)

MANY_ROWS = "x,y\n" + "1.5,2\n3,4.5\n7,1\n" * 400_000


def shell(script, **options):
    environment = os.environ | {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    environment.pop("PYTHONUNBUFFERED", None)
    return subprocess.run(
        ["bash", "-c", script], capture_output=True, text=True, timeout=PATIENCE, env=environment, **options
    )


@pytest.mark.parametrize("call", ["write", "fsync", "replace", "rename"])
@pytest.mark.parametrize("earlier", [True, False])
def test_failing_the_nth_call_changes_nothing(pca, a_csv, monkeypatch, call, earlier):
    outputs = ["--out-dir", "out", "-o", "parts/" if call == "rename" else "s.parquet", "-q"]
    if earlier:
        pca("fit", PENGUINS, *outputs)
        write("parts/.keep", "mine")
    before, real = files(), getattr(os, call)
    for doomed in count(1):
        calls = count(1)

        def failing(*arguments, calls=calls, doomed=doomed):
            if next(calls) == doomed:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, call, failing)
            result = pca("fit", a_csv, *outputs, code=None)
        if next(calls) <= doomed:
            break
        assert (result.code, files()) == (1, before) and "no space left" in result.err
    assert result.code == 0 and doomed > 3 and files() != before


def test_the_model_is_published_last_and_after_every_sync(pca, a_csv, monkeypatch):
    events, replace = [], os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append("sync"))
    monkeypatch.setattr(os, "replace", lambda old, new: (events.append(Path(new).name), replace(old, new)))
    pca("fit", a_csv, "--out-dir", "out")
    assert events == [*["sync"] * 4, "scores.csv", "loadings.csv", "variance.csv", "model.json", "sync"]


def test_a_real_limit_on_file_size(a_model):
    write("big.csv", MANY_ROWS)
    write("s.csv", "earlier")
    before = files()
    result = shell(
        f"pcatool transform big.csv -m {a_model} -o s.csv",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert (result.returncode, files()) == (1, before) and "s.csv: cannot write it" in result.stderr


@pytest.mark.parametrize("output", ["s.csv", "s.parquet", "s.xlsx", "parts/"])
def test_a_bad_last_row(pca, a_csv, a_model, small_blocks, output):
    small_blocks(20)
    pca("transform", a_csv, "-m", a_model, "-o", output)
    write("bad.csv", A + "1,2\n" * 200 + "1,oops\n")
    before = files()
    assert "line 207" in pca.error("transform", "bad.csv", "-m", a_model, "-o", output)
    assert files() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_signals(a_model, number):
    write("s.csv", "earlier")
    before = files()
    command = [COMMAND, "transform", "-m", a_model, "-o", "s.csv", "-j", "2"]
    restore = None if number == signal.SIGKILL else lambda: signal.signal(number, signal.SIG_DFL)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=restore) as process:
        process.stdin.write(MANY_ROWS.encode())
        process.stdin.flush()
        wait_until(lambda: any(path.stat().st_size for path in Path().glob(".s.csv.*")))
        process.send_signal(number)
        assert process.wait(PATIENCE) == (-9 if number == signal.SIGKILL else 128 + number)
        assert process.stderr.read() == b""
    assert Path("s.csv").read_text() == "earlier"
    assert number == signal.SIGKILL or files() == before


def test_destinations_are_checked_before_reading(pca, a_csv, a_model):
    os.symlink(a_csv, "link.csv")
    os.link(a_csv, "hard.csv")
    for output in (a_csv, "./link.csv", "hard.csv", "./"):
        assert "would overwrite the input" in pca.error("fit", a_csv, "-o", output, code=2)
    assert "overwrite" in pca.error(
        "outliers", a_csv, "-m", write("model", Path(a_model).read_text()), "-o", "model", code=2
    )
    assert "same place" in pca.error("fit", a_csv, "-o", "s.csv", "--loadings", "./s.csv", code=2)
    empty = write("empty.csv", "")
    assert "nowhere/s.csv: cannot write it" in pca.error("fit", empty, "-o", "nowhere/s.csv")
    assert "will not replace" in pca.error("fit", empty, "-o", str(Path(write("mine/notes.txt", "")).parent) + "/")
    assert (
        shell(f"pcatool fit -o {a_csv} < {a_csv}").returncode
        == shell(f"pcatool fit {a_csv} >> {a_csv}").returncode
        == 2
    )
    assert Path(a_csv).read_text() == A


def test_permissions_and_symlinks(pca, a_csv):
    write("real/s.csv", "earlier")
    os.chmod("real/s.csv", 0o640)
    os.symlink("real/s.csv", "link.csv")
    pca("fit", a_csv, "-o", "link.csv", "--variance", "new.csv")
    assert Path("link.csv").is_symlink() and Path("real/s.csv").read_text().startswith("PC1")
    assert stat.S_IMODE(os.stat("real/s.csv").st_mode) == 0o640
    assert os.stat("new.csv").st_mode == os.stat(a_csv).st_mode


@pytest.mark.parametrize(
    "script",
    [
        "pcatool fit a.csv -o /dev/stdout",
        "echo > log; pcatool fit a.csv -o /dev/stdout >> log; tail -n +2 log",
        "pcatool fit <(cat a.csv) -o >(cat)",
        "mkfifo in out; cat a.csv > in & cat out & pcatool fit in -o out; wait",
        "pcatool fit /dev/stdin < a.csv",
        "pcatool fit a.csv --save-model - | pcatool transform a.csv -m -",
        "pcatool fit a.csv < <(exec sleep 20 >/dev/null 2>&1)",
        "pcatool fit a.csv <&- 2>&-",
        f"env -i {' '.join(map('='.join, BLAS_SETTINGS.items()))} {COMMAND} fit a.csv",
        "LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0 NO_COLOR=1 HOME=/proc pcatool fit a.csv",
    ],
)
def test_unix_plumbing(pca, a_csv, script):
    result = shell(script)
    assert (result.returncode, result.stdout) == (0, pca("fit", a_csv).out)
    assert "\x1b" not in result.stderr and "\\u" not in result.stderr


@pytest.mark.parametrize("options", ["", "--output-format parquet"])
def test_head_ends_the_run_silently(options):
    write("big.csv", MANY_ROWS)
    result = shell(f"pcatool fit big.csv {options} | head -c 4 > /dev/null; exit ${{PIPESTATUS[0]}}")
    assert (result.returncode, result.stderr) == (141, "")


def test_a_full_standard_output_is_an_error(a_csv):
    result = shell(f"pcatool fit {a_csv} > /dev/full")
    assert result.returncode == 1 and "no space left" in result.stderr


def test_overlapping_runs_leave_the_files_of_one():
    tables = {save(f"{rows}.csv", planted(rows, 3)): planted(rows, 3) for rows in (20, 30, 40)}
    # Slow renames make the runs overlap just where it matters.
    slow = (
        "import os, time; real = os.replace; os.replace = lambda *names: (time.sleep(0.1), real(*names));"
        "from pcatool.__main__ import main; main()"
    )
    runs = [subprocess.Popen([sys.executable, "-c", slow, "fit", name, "--out-dir", "out", "-q"]) for name in tables]
    assert [run.wait(PATIENCE) for run in runs] == [0, 0, 0]
    truth = full_svd(tables[f"{json.loads(Path('out/model.json').read_text())['rows']}.csv"])
    close(components("out/scores.csv"), truth.scores[:, :2])
    close(components("out/loadings.csv"), truth.axes[:, :2])
    assert len(os.listdir("out")) == 4


def test_an_input_that_changes_between_passes(pca, monkeypatch, no_store):
    from pcatool.workflow.jobs import fit_outputs

    name, score = save("t.parquet", planted(20, 3)), fit_outputs.score

    def after_a_change(*arguments, **options):
        save(name, planted(20, 3, seed=1))
        return score(*arguments, **options)

    monkeypatch.setattr(fit_outputs, "score", after_a_change)
    assert "changed while" in pca.error("fit", name, "-o", "s.csv")
    assert list(files()) == [name]


def test_strict_fails_before_anything_is_replaced(pca):
    write("s.csv", "earlier")
    assert "missing cells" in pca.error("fit", PENGUINS, "--scale", "--strict", "-o", "s.csv")
    assert pca("fit", PENGUINS, "--strict", code=1).out == ""
    assert files() == {"s.csv": b"earlier"}


def test_a_bug_exits_70_and_shows_its_traceback_on_request(pca, a_csv, monkeypatch):
    monkeypatch.setattr("pcatool.workflow.jobs.fit.fit", lambda *given: 1 / 0)
    assert "--debug" in pca.error("fit", a_csv, code=70)
    assert "Traceback" in pca("fit", a_csv, "--debug", code=70).err


def test_replacing_a_folder_of_parts_loses_nothing_of_the_users(pca, a_csv):
    mine = dict.fromkeys(("parts/.gitignore", "parts/.git/HEAD"), b"mine")
    for name, content in mine.items():
        write(name, content)
    for _ in range(2):
        pca("fit", a_csv, "-o", "parts/")
        assert files().keys() == {a_csv, "parts/_SUCCESS", "parts/part-00000.csv", *mine}
        assert files().items() >= mine.items()
    write("theirs/part-0.parquet", "another tool's")
    assert "did not write" in pca.error("fit", a_csv, "-o", "theirs/")
    os.mkdir("empty")
    os.chdir("empty")
    assert "-o ./scores/" in pca.error("fit", f"../{a_csv}", "-o", "./")
