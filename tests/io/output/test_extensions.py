"""A file never holds another format than its name says."""

import json
from pathlib import Path

import pandas as pd
import pytest

import pcatool
from tests.support import A_VALUES, close, components, files, full_svd


@pytest.mark.parametrize(
    ("option", "name", "hint"),
    [
        ("-o", "report.html", "--report"),
        ("-o", "x.PNG", "--report"),
        ("-o", "x.jpeg", "--report"),
        ("-o", "x.json", "--save-model"),
        ("-o", "x.rds", ".parquet"),
        ("-o", "x.sas7bdat.gz", ".parquet"),
        ("-o", "x.csv.lz4", ".zst"),
        ("--loadings", "x.docx", "--table"),
        ("--loadings", "x.md", "--table"),
        ("--variance", "scree.svg", "--report"),
        ("--table", "t.odt", ".html, .md, .tex, .txt, .parquet"),
        ("--table", "t.docx", ".html, .md, .tex, .txt, .parquet"),
        ("--table", "t.md.gz", ".html, .md, .tex, .txt, .parquet"),
        ("--save-model", "m.csv", "--loadings"),
        ("--save-model", "m.png", "--report"),
        ("--save-model", "m.pkl", ".json"),
        ("--save-model", "m.json.gz", ".json"),
    ],
)
def test_the_name_of_another_format_is_refused(pca, a_csv, option, name, hint):
    before = files()
    message, advice = pca.error("fit", a_csv, option, name, code=2).split("hint: ")
    assert name in message and hint in " ".join(advice.split())
    assert files() == before


@pytest.mark.parametrize("name", ["x.foo", "x.txt", "x.dat", "x.out", "png", "x.png.1", "plots.html/x"])
def test_a_name_that_says_nothing(pca, a_csv, name):
    Path("plots.html").mkdir()
    pca("fit", a_csv, "-o", name)
    close(components(pd.read_csv(name)), full_svd(A_VALUES).scores)
    pca("fit", a_csv, "-o", name, "--output-format", "parquet")
    close(components(pd.read_parquet(name)), full_svd(A_VALUES).scores)
    pca("fit", a_csv, "--save-model", name)
    assert json.loads(Path(name).read_text())
    close(components(pca("transform", a_csv, "-m", name).table), full_svd(A_VALUES).scores)


def test_saving_from_python():
    with pytest.raises(pcatool.PcaError, match="plain JSON"):
        pcatool.fit(A_VALUES).save("model.joblib")
    assert not files()
