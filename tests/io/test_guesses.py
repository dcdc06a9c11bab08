"""No guess changes a number or loses a row: a table is read rightly, or asks with a cure that works."""

import io
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support import A_VALUES, A_VARIANCES, A, close, components, full_svd, planted, save, write

NOTED = 'note,t,h\nok,21.503,55.120\n"2,3",22.114,57.301\nok,20.870,54.442\nok,21.950,55.903\n'
NOTED_VALUES = [[21.503, 55.120], [22.114, 57.301], [20.870, 54.442], [21.950, 55.903]]
LANDS = "China,1412,17700\nUSA,331,2330\nBrazil,214,1600\nMexico,127,1270\nSpain,47,1430\nChile,19,317\nPeru,33,223\n"
DOSES = [[12, 45, 80], [5, 60, 71], [30, 22, 95], [8, 51, 66]]
GENES = "gene,s1,s2,s3,s4\ng1,10,12,80,90\ng2,70,60,10,30\ng3,20,20,30,10\n"
GENE_VALUES = np.array([[10, 12, 80, 90], [70, 60, 10, 30], [20, 20, 30, 10]]).T
WIDE = planted(12, 4).round(2) + 30


def rows(template, values=A_VALUES):
    """Each row's values by position, and its number from 1 as n."""
    return "".join(template.format(*(f"{x:g}" for x in row), n=n) + "\n" for n, row in enumerate(values, 1))


def below_header(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


def is_fit_of(document, values):
    assert document["rows_used"] == len(values) and len(document["features"]) == np.shape(values)[1]
    close(document["explained_variance"], full_svd(values).variances[:2])


ARFF = "% about\n@relation r\n@attribute x numeric\n@attribute 'y y' REAL\n"
READ_UNAIDED = {
    "a label like a number": (NOTED, NOTED_VALUES),
    "addresses": (re.sub('ok|"2,3"', "192.168.100.101", NOTED).replace(",", ";"), NOTED_VALUES),
    "a label like a thousand": ("code;x;y\n" + rows("a;{};{}").replace("a", "1.250", 1), A_VALUES),
    "sorted, without a header": (LANDS, pd.read_csv(io.StringIO(LANDS), header=None).iloc[:, 1:]),
    "a title over maturities": (
        ",Spot,,\nMaturity,,,\nyears:,10,20,30\n" + rows("2026-05-{n:02},{},{},{}", WIDE),
        WIDE[:, :3],
    ),
    "PLINK": ("FID IID PAT MAT SEX PHENOTYPE rs1_A rs2_G\n" + rows("{n}7 {n}9 0 0 1 -9 {} {}"), A_VALUES),
    "levels": ("level_1,level_2,flow\n" + rows("{},{},{}", WIDE), WIDE[:, :3]),
    "a spreadsheet's dates": ("time,x,y\n" + rows("46082.{n}2,{},{}"), A_VALUES),
    "dates without a name": ("caldt,x,y\n" + rows("19730{n}28,{},{}"), A_VALUES),
    "sales to date": ("x,Sales to date\n" + rows("{},{}"), A_VALUES),
    "one year": ("district,2021\n" + rows("AK-{n},{}", WIDE), WIDE[:, :1]),
    "GCT": (
        "#1.3\n5\t2\t1\t2\nid\tgroup\tx\ty\ndose\tna\t1\t9\ncell\tna\ta\tb\n" + rows("g{n}\t{n}\t{}\t{}"),
        A_VALUES,
    ),
    "one padded number": ("x,y\n07,3\n" + rows("{},{}", WIDE.round()), [[7, 3], *WIDE.round()[:, :2]]),
    "an address over two lines": ("x,y,address\n" + rows('{},{},"4 Elm St,\nSpringfield, 62701"'), A_VALUES),
    "spaces, then a tab": (rows('{}   {}   {}\t"some name"', WIDE), WIDE[:, :3]),
    "one or two tabs": ("name\tx\ty\n" + rows("a b{n}\t{}\t{}").replace("2\t", "2\t\t"), A_VALUES),
    "ARFF": (ARFF + "@attribute c {0,1}\n@attribute s string\n@data\n" + rows("{},{},0,'a, b'") + "%\n", A_VALUES),
    "a logger": ("TOA5,site\nTIMESTAMP,RECORD,T,H\nTS,RN,C,%\n,,Avg,Smp\n" + rows("2026-01-0{n},{n},{},{}"), A_VALUES),
    "GEO": ('!Series_title\t"a"\n!Sample_age\t3\t9\n"ID_REF"\tx\ty\n' + rows("p{n}\t{}\t{}") + "!end\n", A_VALUES),
    "QIIME": ("# from biom\n#OTU ID\tx\ty\ttaxonomy\n" + rows("{n}31\t{}\t{}\tk__B; p__F"), A_VALUES),
}


@pytest.mark.parametrize("case", READ_UNAIDED)
def test_read_unaided(pca, case):
    text, values = READ_UNAIDED[case]
    is_fit_of(pca.json("fit", write("t.csv", text)), values)


@pytest.mark.parametrize("options", [["-x", "note"], ["--label", "note"], ["-c", "t,h"]])
@pytest.mark.parametrize("note", ['"2,3"', '"1.234,5"'])
def test_only_features_have_a_say_in_the_notation(pca, options, note):
    text = re.sub('ok|"2,3"', note, NOTED)
    is_fit_of(pca.json("fit", write("t.csv", text), *options), NOTED_VALUES)


def test_lists_in_a_column_do_not_multiply_the_others(pca):
    assert "two ways" in pca.error("fit", write("t.csv", NOTED.replace("ok", '"1,4"')))


DATED = "date,x,y\n" + rows("1/{n}/2000,10{},5{}")
ANNOTATED = pd.DataFrame({f"Note {at}": ["1;1", *"2345"] for at in range(100)}).assign(
    a=A_VALUES[:, 0], b=A_VALUES[:, 1]
)
ASKED = {
    "doses as names": ("compound,1,10,100\n" + rows("C,{},{},{}", DOSES), DOSES, "--header"),
    "a row of codes": (below_header(DATED, "Transform:,5,2"), A_VALUES, "--drop-rows Transform:"),
    "two rows of codes": (below_header(DATED, "factors,1,0\ntransform,5,2"), A_VALUES, "--drop-rows factors"),
    "a late row of codes": (DATED.replace("1/4", "code,5,2\n1/4"), A_VALUES, "--drop-rows code"),
    "flags": ("x,y\n1,2 b\n2,1 b\n3,5\n4,3 b\n6,1 e\n", A_VALUES, "--ignore-suffix"),
    "flags and gaps": ("geo,x,y\nAT,: c,9\n" + rows("BE,{} p,{}"), A_VALUES, "--ignore-suffix --na-value :"),
    "units": ("x,y\n" + rows("{} mg,{}", WIDE), WIDE[:, :2], "--ignore-suffix"),
    "a long remark": (A + f"5 ({'a remark, ' * 7}!),1\n".replace(",", ";", 7), A_VALUES, "--na-value '5 (a remark"),
    "several words": (A + "ND,1\n2,<LOD\n", A_VALUES, "--na-value ND --na-value '<LOD'"),
    "a margin": ("site,x,y,All\n" + rows("s{n},{},{},{}", np.c_[A_VALUES, A_VALUES.mean(axis=1)]), A_VALUES, "-x All"),
    "a total first": ("Total,x,y\n" + rows("{},{},{}", np.c_[A_VALUES.sum(axis=1), A_VALUES]), A_VALUES, "-x Total"),
    "an unlabelled total on top": (below_header(A, "16,12"), None, ""),
    "a mean among the samples": (
        "n,x,y\n" + rows("s{n},{},{}").replace("s3", "Mean,3.2,2.4\ns3"),
        A_VALUES,
        "--drop-rows Mean",
    ),
    "a rounded total": ("n,x,y\n" + rows("s{n},{},{}") + "EU,16.05,11.97\n", A_VALUES, "--skip-footer 1"),
    "settings of the table's width": ("min,max\n-125,125\n" + A, A_VALUES, "--skip-rows 2"),
    "settings above bare rows": (
        "Station\n40.1 -105.2 1689 m\n" + rows("{} {} {}", WIDE),
        WIDE[:, :3],
        "--skip-rows 2",
    ),
    "age groups": ("age,x,y\n" + rows("2{n},{},{}").replace("25", "65+"), A_VALUES, "--label age"),
    "an index of prices": ("x,Index\n" + rows("{},{}"), A_VALUES, "-c x,Index"),
    "a bare quote": (rows("w{n} {} {}").replace("w3", '"'), A_VALUES, "--quotes off"),
    "two bare quotes": (
        "w,x,y\n" + rows("w{n},{},{}").replace("w2", '"a').replace("w4", 'b"'),
        A_VALUES,
        "--quotes off",
    ),
    "a logger": (
        "Station 5,CR1000\nTIMESTAMP,RECORD,T,H\nTS,RN,C,%\n,,Avg,Smp\n" + rows("2026-01-0{n},{n},{},{}"),
        A_VALUES,
        "--skip-rows 1 --header-rows 3",
    ),
    "tickers": ("Price,Close,Open\nTicker,ABC,ABC\nDate,,\n" + rows("2026-01-0{n},{},{}"), A_VALUES, "--header-rows 3"),
    "types and roles": ("x,y\nc,c\n,class\n" + rows("{},{}"), A_VALUES, "--header-rows 3"),
    "a second table": (A + "\nTable 2\np,q,r\n1,2,3\n4,5,6\n", A_VALUES, "--skip-footer 4"),
    "a second table of one width": (A + "\nTable 2,\np,q\n1,2\n4,5\n", A_VALUES, "--skip-footer 4"),
    "a larger second table": (A + "\nTable 2\np,q,r\n" + rows("{},{},{}", WIDE), A_VALUES, "--skip-footer 14"),
    "a footer under a total": (
        "n,x,y\n" + rows("s{n},{},{}") + "Total,16,12\nSource: us\n",
        A_VALUES,
        "--skip-footer 2",
    ),
    "a hundred annotations": (ANNOTATED.to_csv(index=False), A_VALUES, "--label 'Note 0:Note 99'"),
    "MaxQuant": (
        "Protein IDs\tMajority protein IDs\tScore\tIntensity a\tIntensity b\n" + rows("P{n}\tP{n}\t9{n}.5\t{}\t{}"),
        A_VALUES,
        "-c 'Intensity *'",
    ),
    "a measurement called ID": ("x,ID\n" + rows("{},{}", WIDE), WIDE[:, :2], "-c x,ID"),
    "ids with decimals": ("sample_id,x,y\n" + rows("{n}.1,{},{}"), A_VALUES, "--label sample_id"),
    "a header, then words": (
        "compound,1,10,100\n" + rows("C,{},{},{}", DOSES) + "D,ND,1,2\n",
        DOSES,
        "--header --na-value ND",
    ),
}


@pytest.mark.parametrize("case", ASKED)
def test_the_cure_gives_the_clean_twins_result(pca, case):
    text, values, cure = ASKED[case]
    found = pca.cure("fit", write("t.csv", text))
    assert shlex.join(found).startswith(cure) and bool(found) == bool(cure)
    if cure:
        is_fit_of(pca.json("fit", "t.csv", *found), values)


def test_cures_are_completed_on_a_pipe_too(pca):
    text, _, cure = ASKED["a header, then words"]
    assert pca.cure("fit", stdin=text.encode()) == cure.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (str(WIDE.tolist()), "is JSON"),
        ("a,b,c,d\n" + rows("[{}, {}, {}, {}]", WIDE), "part of a list"),
        (ARFF + "@data\n{0 1, 1 2}\n", "ARFF"),
        ("x,y\n" + rows("{} mg,{}", WIDE) + "2.5 g,1\n", "one unit"),
        (("name,2019,2020\n" + rows("s{n},{},{}")) * 2, "same as the header"),
    ],
)
def test_refused_for_what_it_is(pca, text, cause):
    assert cause in pca.error("fit", write("t.csv", text))


@pytest.mark.parametrize("cell", ["2.5 g", "1.2k"])
def test_ignoring_suffixes_never_mixes_scales(pca, cell):
    name = write("t.csv", "x,y\n" + rows("{} mg,{}", WIDE) + f"{cell},1\n")
    assert "another scale" in pca.error("fit", name, "--ignore-suffix")


def test_groups_with_a_unit_are_labels(pca):
    name = write("t.csv", "dose,x,y\n" + rows("10 mg,{},{}").replace("10 mg", "20 mg", 2))
    for options in ([], ["--ignore-suffix"]):
        is_fit_of(pca.json("fit", name, *options), A_VALUES)


def test_a_cell_that_looks_like_rows_can_be_trusted(pca):
    name = write("t.csv", "x,y,note\n" + rows("{},{},a").replace("2,1,a", '2,1,"see\n7,8,9"'))
    assert "--quotes trust" in pca.error("fit", name)
    is_fit_of(pca.json("fit", name, "--quotes", "trust"), A_VALUES)


def test_a_model_settles_what_a_later_file_leaves_open(pca):
    name = write("t.csv", "a;b\n1.250;2.400\n980;1.100\n1.730;3.050\n")
    assert pca.cure("fit", name) == ["--decimal", ",", "--thousands", "."]
    scores = pca("fit", name, "--decimal", ",", "--thousands", ".", "--save-model", "m.json", "-o", "-").table
    close(pca("transform", write("new.csv", "a;b\n1.250;2.400\n"), "-m", "m.json").table, scores[:1])
    close(pca("transform", write("new.csv", "a,b\n1250.0,2400.0\n"), "-m", "m.json").table, scores[:1])
    assert "could have decimals" in pca.error("transform", write("new.csv", "a,b\n1.250,2.400\n"), "-m", "m.json")


def test_a_model_remembers_to_ignore_suffixes(pca):
    name = write("t.csv", A.replace("3,5", "3 b,5"))
    scores = pca("fit", name, "--ignore-suffix", "--save-model", "m.json", "-o", "-").data
    assert pca("transform", name, "-m", "m.json").data == scores


@pytest.mark.parametrize("order", [1, -1])
def test_other_files_and_later_rows_settle_it_too(pca, order):
    parts = ["1.250;2.400\n1.730;3.050\n" * 6000, "1.100,5;2.000\n"][::order]
    values = [[1250, 2400], [1730, 3050]] * 6000 + [[1100.5, 2000]]
    for names in (
        [write(f"{at}.csv", "a;b\n" + part) for at, part in enumerate(parts)],
        [write("t.csv", "a;b\n" + "".join(parts))],
    ):
        is_fit_of(pca.json("fit", *names), values)


def test_scores_with_labels_in_another_notation_are_read_back(pca):
    name = write("t.csv", "dose;ph;a;b\n" + rows("0,{n};7,{n};{},5;{},25"))
    pca("fit", name, "--label", "dose,ph", "--out-dir", "out")
    back = pca("reconstruct", "out/scores.csv", "-m", "out/model.json").table
    close(back[["a", "b"]], A_VALUES + np.array([0.5, 0.25]))
    assert back.dose[0] == "0,1"


@pytest.mark.parametrize("words", [("+nan", "NA"), ("NA", "+nan"), ("1 000", "nan(7)")])
def test_a_cell_is_read_alike_whatever_came_before(pca, small_blocks, words):
    small_blocks(20)
    name = write("t.csv", A + f"{words[0]},\n" + A[4:] * 50 + f"{words[1]},1\n")
    is_fit_of(pca.json("fit", name, "-j", 1), np.tile(A_VALUES, (51, 1)))


@pytest.mark.parametrize("memory", ["16MiB", "1GiB"])
def test_a_footer_may_span_blocks(pca, memory):
    values = planted(60, 9000).round(1)
    is_fit_of(pca.json("fit", save("t.csv", values), "--skip-footer", 35, "--memory", memory), values[:25])


def test_a_long_second_table_is_counted_to_the_end(pca):
    name = write("t.csv", A + A[4:] * 8000 + "\nOther\np,q,r\n" + "1,2,3\n" * 700_000)
    assert pca.cure("fit", name) == ["--skip-footer", "700002"]


@pytest.mark.parametrize("place", range(6))
def test_an_empty_row_without_labels_keeps_its_place(pca, place):
    table = pca("fit", save("t.csv", np.insert(A_VALUES, place, np.nan, axis=0))).table
    assert table.PC1.isna().tolist() == [row == place for row in range(6)]


def test_empty_rows_at_the_end_of_a_sheet_are_none(pca, small_blocks):
    small_blocks(6)
    assert pca.json("fit", write("t.csv", A + ",\n" * 40))["rows_read"] == 5


def test_dashes_under_the_header_are_no_units(pca):
    name = write("t.csv", "note,x,y\nfirst,--,--\n" + rows("ok,{},{}"))
    assert 'line 2, column "x": "--"' in pca.error("fit", name)
    assert pca.cured("fit", name)["rows_read"] == 6


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize("options", [[], ["--normalize", "sum"], ["--skip-footer", 0]])
@pytest.mark.parametrize("name", ["__no_feature", "N_unmapped"])
@pytest.mark.parametrize("place", [0, 2, 3])
def test_a_counters_rows_are_no_genes(pca, extension, options, name, place):
    genes, counts = np.insert(["g1", "g2", "g3"], place, "").tolist(), np.insert(GENE_VALUES.T, place, 900, axis=0)
    source = save(f"t.{extension}", counts, gene=[gene or name for gene in genes])
    document = pca.json("fit", source, "--transpose", *options)
    is_fit_of(document, GENE_VALUES / (GENE_VALUES.sum(axis=1, keepdims=True) if "sum" in options else 1))
    assert f"1 row left out: {name}" in document["notes"]


@pytest.mark.parametrize("line", ["Label,0,0,1,1", "Label,ctl,ctl,trt,trt"])
def test_a_row_of_classes_is_no_gene(pca, line):
    document = pca.json("fit", write("t.csv", below_header(GENES, line)), "--transpose")
    is_fit_of(document, GENE_VALUES)
    assert document["labels"] == ["sample", "Label"]
    assert [row[1] for row in pca("fit", "t.csv", "--transpose").rows] == line.split(",")
    is_fit_of(pca.cured("fit", write("t.csv", GENES + line + "\n"), "--transpose"), GENE_VALUES)


def test_features_are_named_by_the_label_that_tells_them_apart(pca):
    lines = ["CHR,SNP,p1,p2,p3,p4", *(f"22,{line}" for line in GENES.replace("g", "rs").splitlines()[1:])]
    scores = pca(
        "fit", write("t.csv", "\n".join(lines)), "--transpose", "--label", "CHR", "--save-model", "m.json", "-o", "-"
    )
    assert pca.json("fit", "t.csv", "--transpose")["features"] == ["rs1", "rs2", "rs3"]
    assert pca("transform", write("new.csv", "\n".join([lines[0], *lines[:0:-1]])), "-m", "m.json").data == scores.data


def test_a_model_is_not_applied_by_numbered_names(pca):
    pca("fit", write("t.csv", GENES.replace("g2", "g1")), "--transpose", "--save-model", "m.json")
    assert 'several rows are called "g1"' in pca.error("transform", "t.csv", "-m", "m.json")


@pytest.mark.parametrize("names", ["pos,s2,s3,s4", "s1,RT,NM,ID", "pos,RT,NM,ID"])
def test_samples_are_not_dropped_for_their_names(pca, names):
    name = write("t.csv", GENES.replace("s1,s2,s3,s4", names))
    is_fit_of(pca.cured("fit", name, "--transpose", "--save-model", "m.json"), GENE_VALUES)
    assert pca("transform", name, "-m", "m.json").table["sample"].tolist() == names.split(",")


def test_a_feature_with_too_many_gaps_can_be_dropped(pca):
    is_fit_of(pca.cured("fit", write("t.csv", GENES + "P3,,,,4\n"), "--transpose"), GENE_VALUES)


@pytest.mark.parametrize("words", [["queued", "running", "held"], ["ND"]])
def test_a_column_that_starts_with_words_is_not_lost(pca, words):
    name = save("t.csv", planted(9000, 2), late=words * (1500 // len(words)) + list(np.arange(7500) / 7))
    document = pca.cured("fit", name)
    assert "late" in document["features"] and document["rows_used"] == 7500


def test_a_metadata_header_may_start_with_a_hash(pca):
    metadata = write("meta.tsv", "#SampleID\tType\n#q2:types\tcategorical\n" + rows("s{n}\tsoil{n}", DOSES))
    table = pca("fit", write("t.csv", GENES), "--transpose", "--metadata", metadata).table
    assert table.Type.tolist() == ["soil1", "soil2", "soil3", "soil4"]


@pytest.mark.parametrize("options", [[], ["--log"], ["--normalize", "l2"], ["--missing", "impute"]])
def test_unlabelled_totals_are_found_in_every_file(pca, options):
    parts = np.split(WIDE, 3)
    clean = pca.json("fit", save("clean.csv", WIDE), *options)["explained_variance"]
    names = [save(f"{at}.csv", np.vstack([part, part.sum(axis=0)])) for at, part in enumerate(parts)]
    close(pca.cured("fit", *names, *options)["explained_variance"], clean)
    save("1.csv", parts[1])  # Now skipping each file's last row would lose a sample.
    assert pca.cure("fit", *names, *options) == []


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize("options", [[], ["-x", "name"], ["--memory", "16MiB"]])
def test_subtotals_are_found_however_late(pca, extension, options):
    values = planted(12_000, 3).round(2) + 50
    table = np.vstack([values[:9000], values[:9000].sum(axis=0), values[9000:]])
    name = save(f"t.{extension}", table, name=["s"] * 9000 + ["North Total"] + ["t"] * 3000)
    if options[:1] == ["-x"] and extension == "parquet":
        options = ["-c", "v*"]  # An excluded Parquet column is never read.
    is_fit_of(pca.cured("fit", name, *options), values)
    assert pca.json("fit", name, "--skip-footer", 0)["rows_used"] == 12_001


def test_many_subtotals_are_dropped_at_once(pca):
    groups = np.split(planted(300, 3).round(2) + 50, 100)
    names = [name for at in range(100) for name in ["a", "b", "c", f"G{at} Total"]]
    name = save("t.csv", np.vstack([row for group in groups for row in (group, group.sum(axis=0))]), name=names)
    is_fit_of(pca.cured("fit", name), np.vstack(groups))


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_code_for_missing_is_named(pca, extension):
    values = planted(200, 3).round(1) + 900
    values[::10, 1] = -200
    for table, code in ((np.vstack([A_VALUES, [9999, 9999]]), "9999"), (values, "-200")):
        name = save(f"t.{extension}", table)
        assert f"{code} stands far" in pca("fit", name, "--scale").err
        assert pca.cure("fit", name, "--scale", "--strict") == ["--na-value", code]
    assert (
        pca.json("fit", save("t.csv", np.c_[np.arange(-200, 100.0) * 3, np.arange(300) % 100]), "--scale")["warnings"]
        == []
    )


def test_a_fit_of_one_column_among_many_warns(pca):
    name = save("t.csv", A_VALUES[:, :1], **{f"q{at}": list("abcab") for at in range(35)})
    assert "only v0 of 36 columns" in pca("fit", name).err
    assert pca.cured("fit", name, "--strict")["features"] == ["v0"]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_rows_are_dropped_by_their_labels(pca, extension):
    names = ["a", "QC 1", "b", "x, y", "c", "QC 22", "d", "e", "f"]
    values = np.insert(np.vstack([A_VALUES, [8, 8]]), [1, 2, 3], 77, axis=0)
    name = save(f"t.{extension}", values, name=names, id=range(101, 110))
    options = ["--drop-rows", "QC *,109", "--drop-rows", "x, y"]
    result = pca("fit", name, *options, "--save-model", "m.json", "-o", "-")
    assert result.table.name.tolist() == list("abcde") and "4 rows left out" in result.err
    close(components(result.table).var(axis=0, ddof=1), A_VARIANCES)
    assert pca("transform", name, "-m", "m.json", *options).data == result.data
    assert 'no row has the label "z"' in pca("fit", name, "--drop-rows", "a,z").err


def test_a_dropped_row_may_hold_anything(pca):
    name = write("t.csv", "n,x,y\n" + rows("s{n},{},{}").replace("s3", "blank,see,log\ns3") + "s6,oops,1\n")
    assert 'line 8, column "x": "oops"' in pca.error("fit", name, "--drop-rows", "blank")
    is_fit_of(pca.json("fit", name, "--drop-rows", "blank,s6"), A_VALUES)


def test_a_range_of_names(pca):
    name = write("t.csv", "A1,A2,t:0,O5,age\n" + rows("{},{},{},{},{n}7", WIDE))
    assert pca.json("fit", name, "-c", "A2:O5")["features"] == ["A2", "t:0", "O5"]
    assert pca.json("fit", name, "-x", "A1:t:0")["features"] == ["O5", "age"]
    assert pca.json("fit", name, "--label", "O5:age,A1")["features"] == ["A2", "t:0"]
    assert 'no column "O6"' in pca.error("fit", name, "-c", "A1:O6")


def test_a_failure_is_one_json_document(pca):
    result = pca("fit", "nowhere.csv", "--json", code=1)
    assert json.loads(result.out) == {"error": "nowhere.csv: no such file", "hint": "check the path", "cure": []}
    assert pca.cure("fit", "--no-such-option", code=2) == [] and not list(Path().iterdir())
