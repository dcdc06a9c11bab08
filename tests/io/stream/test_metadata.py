"""Which column --metadata is joined on."""

import pandas as pd
import pytest

import pcatool
from tests.support import lines

TABLE = "SampleID,Idx,x,y / s1,1,1,2 / s2,2,2,1 / s3,3,5,6"
REVERSED = "Idx,SampleID,grp / 1,s3,B / 2,s2,A / 3,s1,A"


def groups(pca, metadata, *options, table=TABLE):
    return pca("fit", lines(table), "--metadata", lines(metadata, "m.csv"), *options).table["grp"].tolist()


@pytest.mark.parametrize("metadata", [REVERSED, REVERSED.replace("SampleID", "library")])
def test_keys_that_disagree_are_asked_about(pca, metadata):
    cure = pca.cure("fit", lines(TABLE), "--metadata", lines(metadata, "m.csv"))
    assert groups(pca, metadata, *cure) == ["A", "A", "B"]
    assert groups(pca, metadata, "--metadata-key", "idx") == ["B", "A", "A"]


def test_keys_that_agree_are_no_question_and_the_key_is_named(pca):
    agreeing = lines("Idx,SampleID,grp / 3,s3,B / 2,s2,A / 1,s1,A", "m.csv")
    assert "m.csv joined on SampleID" in pca.json("fit", lines(TABLE), "--metadata", agreeing, "--strict")["notes"]


@pytest.mark.parametrize("command", [["transform"], ["outliers"], ["plot", "--chart", "scores", "-o", "p.svg"]])
def test_every_command_takes_the_key(pca, command):
    pca("fit", lines(TABLE), "--save-model", "m.json")
    arguments = [*command, "t.csv", "-m", "m.json", "--metadata", lines(REVERSED, "m.csv")]
    assert "add --metadata-key SampleID" in pca.error(*arguments)


def test_python_takes_the_key():
    table, metadata = pd.read_csv(lines(TABLE)), pd.read_csv(lines(REVERSED, "m.csv"))
    scores = pcatool.fit(table).transform(table, metadata=metadata, metadata_key="SampleID")
    assert scores["grp"].tolist() == ["A", "A", "B"]


@pytest.mark.parametrize(
    "metadata", ["grp,library / B,s3 / A,s2 / A,s1", "lane,library,grp / L1,s3,B / L2,s2,A / L3,s1,A"]
)
def test_names_in_a_later_column_are_found(pca, metadata):
    cure = pca.cure("fit", lines(TABLE), "--metadata", lines(metadata, "m.csv"))
    assert groups(pca, metadata, *cure) == ["A", "A", "B"]


def test_a_key_of_numbers_is_made_a_label(pca):
    table, metadata = "plot,x,y / 30,1,2 / 10,2,1 / 20,5,6", "plot,grp / 10,A / 20,B / 30,C"
    cure = pca.cure("fit", lines(table), "--metadata", lines(metadata, "m.csv"))
    assert groups(pca, metadata, *cure, table=table) == ["C", "A", "B"]
    assert "did you mean" in pca.error("fit", "t.csv", *cure, "--metadata", "m.csv", "--metadata-key", "plt")
    pca.error("fit", "t.csv", "--metadata-key", "plot", code=2)


def test_groups_that_disagree_are_a_warning_and_other_spellings_are_not(pca):
    table = lines("name,sex,x,y / s1,f,1,2 / s2,m,2,1 / s3,m,5,6")
    swapped = lines("name,sex / s1,m / s2,f / s3,m", "m.csv")
    assert 'another "sex" than the table for 2 samples' in pca("fit", table, "--metadata", swapped).err
    pca("fit", table, "--metadata", lines("name,sex / s1,female / s2,male / s3,male", "m.csv"), "--strict")


def test_a_colour_that_is_a_feature_is_cured(pca):
    assert pca.cure("fit", lines("x,y,dose / 1,2,5 / 2,1,9 / 5,6,5"), "--color-by", "dose") == ["--label", "dose"]
