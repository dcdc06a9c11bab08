"""The compiled loop against `float`, and the package with it and without."""

import importlib.util
import math
import os
import random
import re
import shutil
import struct
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import pcatool
from pcatool.io.formats.text import plain_numbers
from tests.support import ROOT, write

PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


@pytest.fixture(scope="module")
def checked_loop(tmp_path_factory):
    """Built with Cython's defaults, which check every index."""
    folder = tmp_path_factory.mktemp("loop")
    shutil.copy(ROOT / "pcatool/io/formats/text/decimal_loop.py", folder)
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "-i", "-X", "wraparound=False", "decimal_loop.py"]
    subprocess.run(command, cwd=folder, env=os.environ | {"CFLAGS": "-O0"}, check=True, capture_output=True)
    spec = importlib.util.spec_from_file_location("decimal_loop", next(folder.glob("*.so")))
    return importlib.util.module_from_spec(spec), spec


@pytest.fixture(params=["checked", "installed"])
def convert(request, monkeypatch):
    if request.param == "installed":
        yield plain_numbers.convert
        return
    module, spec = request.getfixturevalue("checked_loop")
    spec.loader.exec_module(module)
    failures = []  # An inner function cannot raise.
    monkeypatch.setattr(sys, "unraisablehook", failures.append)
    yield module.convert
    assert not failures


def converted(convert, cells, mark=".", delimiter=";"):
    encoded = [cell.replace(".", mark).encode() for cell in cells]
    ends = np.cumsum([len(cell) + 1 for cell in encoded]) - 1
    bounds = np.column_stack([np.append(0, ends[:-1] + 1), ends]).astype(np.int32)
    text = np.frombuffer(delimiter.encode().join([*encoded, b""]), np.uint8)
    values = np.empty((len(cells), 1))
    assert convert(text, bounds, np.array([0]), ord(mark), values) == np.isnan(values).sum()
    return values[:, 0].tolist()


def a_decimal(draw):
    digits = "".join(draw.choices("0123456789", k=draw.randint(1, 19)))
    point = draw.randint(0, len(digits))
    number = draw.choice([digits, f"{digits[:point]}.{digits[point:]}", f"0.{'0' * draw.randint(0, 3)}{digits}"])
    exponent = draw.choice(["", "", f"e{draw.randint(-99, 99)}", f"E{draw.randint(-30, 30):+03}"])
    return draw.choice(["", "-", "+"]) + number + exponent


def near_a_tie(draw):
    """Within a last digit of halfway between two floats."""
    low = draw.uniform(1, 10)
    halfway = (Fraction(low) + Fraction(math.nextafter(low, 10))) / 2
    whole = 2**53 + 2 * draw.randrange(2**52) + 1
    return draw.choice([f"{round(halfway * 10**18) + draw.randint(-2, 2)}e-18", str(whole << draw.randint(0, 9))])


def junk(draw):
    return "".join(draw.choices("0123456789" * 3 + "..eE+-/: ,_x\x00é−", k=draw.randint(0, 28)))


@needs_compiler
@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize(("make", "least_share"), [(a_decimal, 0.99), (near_a_tie, 0), (junk, 0.03)])
def test_a_cell_is_left_or_has_the_bits_of_float(convert, make, least_share, mark):
    draw = random.Random(mark)
    cells = [make(draw) for _ in range(40_000)]
    cells = [cell for cell in cells if mark == "." or "," not in cell]
    values = converted(convert, cells, mark)
    done = [(cell, value) for cell, value in zip(cells, values, strict=True) if value == value]
    assert [cell for cell, _ in done if not PLAIN.fullmatch(cell)] == []
    assert [cell for cell, value in done if struct.pack("d", float(cell)) != struct.pack("d", value)] == []
    assert len(done) > least_share * len(cells)


@needs_compiler
@pytest.mark.parametrize("delimiter", ";-+")
def test_the_edges_of_the_text(convert, delimiter):
    for cell in ["1", "-0", "1.", ".5", "1e5", "9999999999999999999", "1e150", "0e-150", "0.0001234567890123456789"]:
        assert str(converted(convert, [cell], ".", delimiter)) == str([float(cell)])
    for cell in ["", "-", ".", "-.", "e5", ".e5", "1e", "1e+", "1.2.3", "10000000000000000000", "1e151", "1" * 25]:
        assert math.isnan(converted(convert, [cell], ".", delimiter)[0]), cell


@pytest.mark.parametrize("seed", range(8))
def test_without_the_loop_the_results_are_the_same_bytes(pca, monkeypatch, small_blocks, seed):
    draw = random.Random(seed)
    odd = ["NA", "", "1 234.5", "0.12345678901234567890123", '"7.5"', "−3"][: seed % 7]

    def cell():
        return draw.choice(odd) if odd and draw.random() < 0.05 else f"{draw.gauss(0, 9):.{draw.randint(0, 17)}f}"

    rows = "".join(f"r{row};{cell()};{cell()};{draw.randint(1, 99)}%;{cell()}\n" for row in range(300))
    name = write("t.csv", "name;a;b;share;c\n" + rows.replace(".", ".,"[seed % 2]))
    small_blocks(100)
    with_loop = pca("fit", name, "-c", "c,a,share,b", "-k", 4).data
    monkeypatch.setattr(plain_numbers, "convert", None)
    assert pca("fit", name, "-c", "c,a,share,b", "-k", 4).data == with_loop


@needs_compiler
def test_the_version_is_one_line_when_the_loop_was_built(pca):
    assert pca("--version").out == f"pcatool {pcatool.__version__}\n"
