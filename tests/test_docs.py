"""The manual's commands run, and print what it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.support import BLAS_SETTINGS, COMMAND, PATIENCE, ROOT, close, full_svd, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kinds):
    return re.findall(rf"^```({kinds})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(script, shell=("bash", "-e", "-o", "pipefail")):
    if not Path("sample_data").exists():
        os.symlink(ROOT / "sample_data", "sample_data")
    bare = BLAS_SETTINGS | {"HOME": os.getcwd(), "PATH": f"{os.getcwd()}/bin:{Path(COMMAND).parent}:/usr/bin:/bin"}
    return subprocess.run(
        [*shell, "-c", script], env=bare, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=PATIENCE
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh|console|python")], ids=lambda page: page.name
)
def test_examples(page):
    for kind, text in blocks(page, "sh|console|python"):
        if kind == "console":
            for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                assert run(command).stdout.decode() == shown
        else:
            done = run(text, [sys.executable]) if kind == "python" else run(text)
            assert done.returncode == 0, done.stdout.decode()
            for stated in re.findall(r"^print\(.*\)  # (.*)", text, re.MULTILINE):
                assert stated in done.stdout.decode().splitlines()


def test_the_crontab_recipes(pca):
    page = ROOT / "docs/unattended.md"
    assert run(blocks(page, "sh")[0][1]).returncode == 0
    monitoring, rolling = (text.split(maxsplit=5)[5].replace("\\%", "%") for _, text in blocks(page, "crontab"))
    days = ["2026-03-01", "2026-03-02", "2026-03-02", "2026-03-03"]  # The second night's jobs are retried.
    for day in days:
        os.chmod(write("bin/date", f"#!/bin/sh\necho {day}\n"), 0o755)
        watched, updated = run(monitoring, ["sh"]), run(rolling, ["sh"])
        assert updated.returncode == 0 and len(pd.read_csv(f"plant/verdicts/{day}.csv")) == 96
        if day != days[-1]:
            assert (watched.returncode, watched.stdout, updated.stdout) == (0, b"", b"")
    assert watched.returncode == 3 and b"most blamed: coolant_flow" in watched.stdout
    assert b"no value in vibration" in watched.stdout
    rows = pd.concat(pd.read_csv(f"plant/incoming/{day}.csv", index_col="time") for day in set(days)).dropna()
    close(pca.json("show", "plant/rolling.json")["explained_variance"], full_svd(rows, scale=True).variances[:3])


def test_the_reference_is_current():
    generated = subprocess.check_output([sys.executable, ROOT / "docs/make_reference.py"]).decode()
    assert generated == (ROOT / "docs/reference.md").read_text(), "run `make docs`"
    assert not re.search(r"<(bool|str|int|float|list)", generated)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        content = (page.parent / (target or page.name)).read_bytes().lower().replace(b",", b"")
        assert not anchor or f"# {anchor.replace('-', ' ')}\n".encode() in content
