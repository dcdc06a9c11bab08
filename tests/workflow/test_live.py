"""Rows from a pipe that stays open are answered as they come."""

import json
import os
import select
import subprocess
import threading
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support import A_VALUES, COMMAND, PATIENCE, ROOT, close, components, full_svd, planted, save, wait_until


@contextmanager
def running(*arguments, **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    with subprocess.Popen([COMMAND, *arguments, "-q"], bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def answer(process):
    assert select.select([process.stdout], [], [], 60)[0], "no answer while the pipe is open"
    return process.stdout.readline().decode()


@pytest.mark.parametrize(
    ("command", "header", "lines"),
    [
        ("outliers", "x,y,note\n", ["1,2,\n", "90,,\n", "3,5,\n"]),
        ("transform", "", ['{"x": 1}\n', '{"y": 1, "x": 2}\n', '{"x": 3, "y": 5}\n']),
        ("reconstruct", "PC1,PC2\r\n", ["1,2\r\n", ",\r\n", "3,5\r\n"]),
    ],
)
def test_each_line_is_answered_before_the_next(pca, a_model, command, header, lines):
    Path("whole").write_text(header + "".join(lines))
    names, *expected = pca(command, "whole", "-m", a_model).rows
    with running(command, "-m", a_model, "-j", "2") as process:
        process.stdin.write(header.encode())
        for number, (line, row) in enumerate(zip(lines, expected, strict=True)):
            process.stdin.write(line.encode())
            assert number or answer(process) == ",".join(names) + "\n"
            for cell, wanted in zip(answer(process).rstrip("\n").split(","), row, strict=True):
                assert cell == wanted or float(cell) == pytest.approx(float(wanted), abs=1e-9)
        process.stdin.close()
        assert (process.wait(PATIENCE), process.stdout.read()) == (0, b"")


@pytest.fixture
def dribbled(monkeypatch):
    """A FIFO that gets these parts with a pause after each."""
    monkeypatch.setattr("pcatool.io.formats.live.pipe._PATIENCE", 0.001)
    finished = threading.Event()

    def start(parts, stays_open=False):
        def send():
            with open("fifo", "wb", buffering=0) as fifo:
                for part in parts:
                    fifo.write(part)
                    time.sleep(0.006)
                finished.wait(PATIENCE * stays_open)
                Path("closed").touch()

        os.mkfifo("fifo")
        threading.Thread(target=send, daemon=True).start()
        return "fifo"

    yield start
    wait_until(lambda: finished.set() or Path("closed").exists())


@pytest.mark.parametrize("seed", range(8))
def test_pauses_anywhere_change_nothing(pca, dribbled, small_blocks, seed):
    random, values = np.random.default_rng(seed), planted(40, 3, seed=seed)
    pca("fit", save("t.csv", values), "--save-model", "m.json")
    names = [f'é "{row}"' + ",\nnext" * (row % 3 == 2) for row in range(40)]
    table = pd.read_csv(save("named.csv", values, name=names), engine="python")
    if seed % 4 == 3:
        data = "".join(json.dumps(row) + "\n" for row in table.to_dict("records")).encode()
    else:
        text = "# a remark\nA title\n" + table.to_csv(index=False, lineterminator=["\n", "\r\n"][seed % 2])
        data = text.encode("cp1252" if seed % 4 == 2 else "utf-8")
    edges = [0, *sorted(random.integers(len(data), size=20)), len(data)]
    small_blocks(16 if seed < 4 else 1000)
    scores = pca("transform", dribbled([data[a:b] for a, b in pairwise(edges)]), "-m", "m.json").table
    assert scores.name.tolist() == names
    close(components(scores), full_svd(values).scores[:, :2])


@pytest.mark.parametrize(
    ("parts", "complaint"),
    [
        ([b"x,y\n", b"1,2\n", b"\n3,", b"4\n", b"5,oops\n"], 'line 5, column "y"'),
        ([b"x,y\n1,2\n3\n"], "line 3"),
        ([b'{"x":1,"y":2}\n', b'{"x":1,"y":2}\n', b'{"x":\n'], "line 3"),
        ([b"1.5,2.5\n" * 10], "tail -n +1 -f"),
    ],
)
def test_a_fault_is_told_while_the_pipe_is_open(pca, a_model, dribbled, parts, complaint):
    assert complaint in pca("outliers", dribbled(parts, stays_open=True), "-m", a_model, code=1).err
    assert not Path("closed").exists()


def test_pauses_do_not_change_the_bytes_of_a_fit(pca, dribbled):
    data = Path(save("t.csv", planted(200, 4))).read_bytes()
    assert (
        pca("fit", dribbled([data[at : at + 999] for at in range(0, len(data), 999)])).data == pca("fit", "t.csv").data
    )


def test_a_file_waits_for_all_rows_before_columns_are_judged(pca, a_model, dribbled):
    pca("transform", dribbled([b"x,y,note\n1,2,\n", b"3,4,late\n"]), "-m", a_model, "-o", "s.csv")
    assert pd.read_csv("s.csv").note[1] == "late"


def test_a_pause_after_a_row_of_units(pca, a_model, dribbled):
    scores = pca("transform", dribbled([b"x,y\n", b"kg,mm\n", b"1,2\n"]), "-m", a_model).table
    close(scores, full_svd(A_VALUES).scores[:1])


def test_a_terminal_is_answered_too(a_model):
    ours, theirs = os.openpty()
    with (
        open(ours, "rb", 0) as screen,
        open(theirs, "wb"),
        running("transform", "-m", a_model, stdout=theirs) as process,
    ):
        process.stdin.write(b"x,y\n1,2\n")
        process.stdout = screen
        assert answer(process) == "PC1,PC2\r\n"


def test_the_recipe(pca):
    page = (ROOT / "docs/unattended.md").read_text()
    (recipe,) = (line for line in page.splitlines() if line.startswith("tail "))
    pca("fit", save("t.csv", planted(200, 2)), "--save-model", "reference.json")
    Path("log.csv").write_text("v0,v1\n0,0\n")
    path = {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    with subprocess.Popen(recipe, shell=True, env=os.environ | path, process_group=0) as shell:
        try:
            wait_until(lambda: Path("alarms.csv").exists() and "outlier" in Path("alarms.csv").read_text())
            with open("log.csv", "a") as log:
                log.write("500,0\n")
            wait_until(lambda: "true" in Path("alarms.csv").read_text())
        finally:
            os.killpg(shell.pid, 15)


def test_a_stream_outlasts_broken_lines_and_tells_at_once(a_model):
    with running("transform", "-m", a_model, "--bad-rows", "skip") as process:
        process.stdin.write(b"x,y\n1,2\n3,4\n5,6\n")
        *_, good = (answer(process) for _ in range(4))
        for line in (b'"7,\n', b"8\n"):
            process.stdin.write(line)
            assert answer(process) == ",\n"
        assert b"line 5: this cannot be read" in process.stderr.readline()
        process.stdin.write(b"5,6\n")
        close(*(list(map(float, text.split(","))) for text in (answer(process), good)))
        process.stdin.close()
        assert process.wait(PATIENCE) == 0 and b"2 of 6 rows could not be read" in process.stderr.read()
