"""Answers in words, and the table that a paper prints of them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pcatool
from tests.support import PENGUINS, ROOT, close, components, full_svd, lines

ANSWERS = pd.read_csv(ROOT / "sample_data/questionnaire.csv", index_col=0)
WORDS = ["Never", "Rarely", "Sometimes", "Often"]
LEVELS = "--levels", ",".join(WORDS)
CODES = ANSWERS.map(lambda word: WORDS.index(word) + 1)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx", "t.jsonl"])
def test_words_are_read_as_their_numbers(pca, small_blocks, name):
    small_blocks(100)
    table = ANSWERS.assign(worry=ANSWERS["worry"].str.upper(), tense=" " + ANSWERS["tense"], town="Oslo")
    table["visit"] = table["visit"].astype("category")
    writers = {"csv": table.to_csv, "parquet": table.to_parquet, "xlsx": table.to_excel}
    writers.get(name[2:], lambda path: table.to_json(path, orient="records", lines=True))(name)
    scores = components(pca("fit", name, *LEVELS, "-o", "-", "--save-model", "m.json").table)
    close(scores, full_svd(CODES).scores[:, :2])
    for rows in (ANSWERS[:1], CODES[:1]):
        close(components(pcatool.load("m.json").transform(rows)), scores[:1])


@pytest.mark.parametrize("levels", [",".join(WORDS), WORDS, [WORDS]])
def test_from_python(levels):
    close(pcatool.fit(ANSWERS, levels=levels).variance["variance"], full_svd(CODES).variances[:2])


@pytest.mark.parametrize(("row", "stray"), [(3, "Somtimes"), (149, "Don't know"), (0, "3")])
def test_a_stray_word_is_an_error(pca, row, stray):
    table = ANSWERS.copy()
    table.iloc[row, 2] = stray
    table.to_csv("t.csv")
    assert f'line {row + 2}, column "sleepless": "{stray}" is none of' in pca.error("fit", "t.csv", *LEVELS)
    assert pca.json("fit", "t.csv", *LEVELS, "--bad-rows", "skip")["rows_used"] == 149


def test_each_column_keeps_its_own_scale(pca):
    name = lines('a,b,c / None,"No, never",Mild / Severe,Mild,None / Mild,Yes,Severe / Mild,Yes,')
    levels = "--levels", "None,Mild,Severe", "--levels", 'Mild,"No, never",Yes'
    pca("fit", name, *levels, "--save-model", "m.json")
    expected = pcatool.fit(np.array([[1, 2, 2], [3, 1, 1], [2, 3, 3.0]])).transform([2, 1, 2])
    close(components(pca("transform", lines("a,b,c / Mild,Mild,Mild", "new.csv"), "-m", "m.json").table), expected)
    assert "two of the --levels" in pca.error("fit", lines("a,b,c / Mild,1,2 / Mild,3,1 / Mild,5,7"), *levels)


def test_with_the_other_commands_and_options(pca):
    ANSWERS.rename_axis(columns="item").stack().rename("answer").to_csv("long.csv")
    scores = components(
        pca("fit", "long.csv", "--pivot", "item,answer", *LEVELS, "--save-model", "m.json", "-o", "-").table
    )
    close(scores, full_svd(CODES).scores[:, :2])
    close(components(pca("transform", "long.csv", "-m", "m.json").table), scores)
    ANSWERS.mask(np.eye(150, 6, dtype=bool)).to_csv("t.csv")
    close(pca("impute", "t.csv", *LEVELS).table[CODES.columns][6:], CODES[6:])
    assert "no column" in pca.error("fit", PENGUINS, *LEVELS)
    assert "different answers" in pca.error("fit", "t.csv", "--levels", "a,A", code=2)


def test_each_items_adequacy_is_that_of_psych(pca):
    table = pca("fit", PENGUINS, "--scale", "-x", "year", "--table", "-", "--output-format", "csv").table
    close(
        table.set_index("feature")["MSA"].dropna().sort_index(),
        [0.6994614814, 0.7880137690, 0.7056138138, 0.6244741366],
    )


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_variable_labels_reach_the_table_through_the_model(pca, kind):
    described = {"worry": r"I worry 100% & \input{x} ^_^", "go_out": "I go out"}
    getattr(pyreadstat, f"write_{kind}")(CODES.astype(float), f"t.{kind}", column_labels=described)
    pca("fit", f"t.{kind}", "--scale", "--rotate", "varimax", "--save-model", "m.json")
    pca("show", "m.json", "--table", "t.tex")
    rows = {line.split(" & ")[0]: line for line in open("t.tex")}  # noqa: SIM115
    assert r"worry: I worry 100\% \& \textbackslash{}input\{x\} \textasciicircum{}\_\textasciicircum{}" in rows
    table = pcatool.load("m.json").table()
    assert table.loc["go_out", "label"] == "I go out"
    figures = [f"{figure:z.2f}".replace("-", "$-$") for figure in table.loc["go_out"][:4]]
    assert rows[r"go\_out: I go out"].split(" & ")[1:] == [*figures[:3], figures[3] + " \\\\\n"]


def test_spaces_in_the_answers_are_no_delimiter(pca):
    ("grade " + CODES.astype(str)).to_csv("t.csv", index=False)
    scores = components(pca("fit", "t.csv", "--levels", "grade 1,grade 2,grade 3,grade 4").table)
    close(scores, full_svd(CODES).scores[:, :2])


def test_files_of_words_and_of_numbers_go_together(pca):
    ANSWERS[:70].to_csv("words.csv")
    CODES[70:].to_csv("numbers.csv")
    scores = components(pca("fit", "words.csv", "numbers.csv", *LEVELS, "--save-model", "m.json", "-o", "-").table)
    close(scores, full_svd(CODES).scores[:, :2])
    close(components(pca("transform", "numbers.csv", "words.csv", "-m", "m.json").table), np.roll(scores, -70, 0))


def test_a_wrong_scale_is_not_cured_by_erasing_answers(pca):
    ANSWERS.to_csv("t.csv")
    failure = pca.json("fit", "t.csv", "--levels", "Never,Rarely,Seldom,Often", code=1)
    assert "Sometimes should be answers" in failure["hint"] and failure["cure"] == []
