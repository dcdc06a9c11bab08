"""--bad-rows skip."""

import json

import numpy as np
import pytest

from tests.support import close, components, full_svd, planted, write

BROKEN = [b"r,1", b"r,1,2,3,4,5", b"r,1,oops,3", b'"cut off,1,2', b"\xff\x81\x00garbage", b"name,a,b,c", b"r,1,inf,3"]


def spoiled(values, breaks):
    rows = [f"r{at},{a!r},{b!r},{c!r}".encode() for at, (a, b, c) in enumerate(values.tolist())]
    return b"\n".join([b"name,a,b,c", *(breaks.get(at, row) for at, row in enumerate(rows)), b""])


@pytest.mark.parametrize("seed", range(14))
@pytest.mark.parametrize("options", [[], ["--missing", "error"], ["--missing", "impute"]], ids=str)
def test_a_broken_line_keeps_its_place(pca, small_blocks, seed, options):
    random, values = np.random.default_rng(seed), planted(80, 3, seed=seed)
    places = sorted(random.choice(range(1, 80), 3, replace=False).tolist())
    kinds = [seed % 7] * 3 if seed < 7 else random.integers(7, size=3)
    name = write("t.csv", spoiled(values, {at: BROKEN[kind] for at, kind in zip(places, kinds, strict=True)}))
    small_blocks(60)
    result = pca("fit", name, "--bad-rows", "skip", *options)
    scores = components(result.table)
    assert np.flatnonzero(np.isnan(scores[:, 0])).tolist() == places
    close(np.delete(scores, places, axis=0), full_svd(np.delete(values, places, axis=0)).scores[:, :2])
    numbers = ", ".join(f"line {at + 2}" for at in places)
    assert (
        result.err.count("warning") == 1
        and f"3 of 80 rows could not be read, and got empty results: t.csv, {numbers}" in result.err
    )


@pytest.mark.parametrize("line", BROKEN[:4])
def test_the_default_is_an_error_that_offers_it_last(pca, line):
    command = "fit", write("t.csv", spoiled(planted(30, 3), {12: line}))
    assert "--bad-rows skip" in pca.error(*command).rpartition("; ")[2]
    assert "--bad-rows" not in pca.cure(*command)


def test_more_than_half_is_an_error(pca):
    name = write("t.csv", spoiled(planted(3000, 3), dict.fromkeys(range(1400, 3000), BROKEN[0])))
    assert "1,600 of 3,000 rows could not be read" in pca.error("fit", name, "--bad-rows", "skip", "-o", "s.csv")


def test_json_lines(pca):
    values = planted(20, 2)
    rows = [json.dumps({"a": a, "b": b}) for a, b in values.tolist()]
    rows[4], rows[9], rows[15] = '{"a": 1, "b', "[1, 2]", '{"a": "oops", "b": 2}'
    scores = components(pca("fit", write("t.jsonl", "\n".join(rows)), "--bad-rows", "skip").table)
    close(np.delete(scores, [4, 9, 15], axis=0), full_svd(np.delete(values, [4, 9, 15], axis=0)).scores)


def test_a_series_has_a_gap_there(pca):
    name = write("t.csv", spoiled(planted(30, 3), {12: BROKEN[0]}))
    result = pca("fit", name, "--bad-rows", "skip", "--step", "diff").table
    assert np.flatnonzero(result.PC1.isna()).tolist() == [0, 12, 13]


def test_impute_would_lose_the_line(pca, a_csv):
    assert "cannot skip" in pca.error("impute", a_csv, "--bad-rows", "skip", code=2)
