"""A file as people save it gives the result of its clean twin, or an error that names the cause."""

import bz2
import gzip
import io
import lzma
import re
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from tests.support import close, components, full_svd, write

ROWS = [
    ("Zoë", 1.5, 2002.25, -3.0),
    ("b c", 2.5, 1001.5, 4.5),
    ("d", 3.25, 5005.0, 1.0),
    ("e", 4.0, 3003.75, -2.5),
    ("f", 6.5, 999.0, 0.5),
    ("g", 0.5, 4004.5, 7.0),
]
VALUES = np.array([row[1:] for row in ROWS])
HEADER = "name,x,y,z\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
CLEAN = HEADER + BODY
SEMICOLONS = CLEAN.replace(",", ";")


def body(template, header=HEADER):
    return header + "".join(template.format(*row) + "\n" for row in ROWS)


def zipped(**members):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return archive.getvalue()


PACKED = {
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(HEADER.encode()) + gzip.compress(BODY.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped(**{"data/t.csv": CLEAN, "__MACOSX/._t.csv": "\0", "README.txt": "about"}),
}
TWINS = PACKED | {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "runs of spaces": body('  "{}"   {:8} {:10}\t{} ', "name   x y    z\n"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": body('{},"{}","{}","{}"').replace(".", ","),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2).replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "all quoted": body('"{}","{}","{}","{}"', '"name","x","y","z"\n'),
    "padded": body(" {:6} , {:7} ,{:9}, {} ", " name , x , y , z\n"),
    "padded and quoted": body('"{}" , "{}", {}, {}', '"name" , "x", "y", "z"\n'),
    "blank rows": "\n" + CLEAN.replace("\nd", "\n\n  \n,,,\n , , ,\nd") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator on the header": "name,x,y,z,\n" + BODY,
    "trailing separator on the rows": HEADER + BODY.replace("\n", ",\n"),
    "comments": '# made on 1,2\n# by "me\n' + CLEAN.replace("\nd", "\n# a, b, c, d\n#more\nd") + "# end\n",
    "header in a comment": "# " + CLEAN,
    "sep= line": "sep=;\n" + SEMICOLONS,
    "title rows": "Results 2026\nExported by, 12\n\n" + CLEAN,
    "padded title rows": "Results,,,\nRun:,7,,\n,,,\n" + CLEAN,
    "units": HEADER + ",mm,kg,°C\n" + BODY,
    "units in brackets": HEADER + "[-],[bushel],[furlong],[smoot]\n" + BODY,
    "group names": ",Size,,Heat\n" + CLEAN,
    "thousands": body('{},{},"{:,}",{}'),
    "thousands with points": re.sub("[.,]", lambda mark: ".,"[mark[0] == "."], body("{};{};{:,};{}", "name;x;y;z\n")),
    "thousands with spaces": body("{},{},{:_},{}").replace("_", "\u202f"),
    "Unicode minus": CLEAN.replace("-", "−"),
    "plus signs": body("{},{:+},{:+},{:+}"),
    "exponents": body("{},{:E},{:e},{}"),
    "per cent": body("{},{:.0%},{},{}"),
    "currency": body("{},${},{} €,£{}"),
    "debits in brackets": re.sub(r"\$-([\d.]+)", r"($\1)", body("{},{},{},${}")),
    "minus signs last": re.sub(r"-([\d.]+)", r"\1-", body("{},{},{},{:.2f}")),
}


@pytest.mark.parametrize("form", TWINS)
def test_same_result_as_the_clean_twin(pca, form):
    result = pca("fit", write("DATA.TXT", TWINS[form]), "--scale", "--loadings", "l.csv", "-o", "-")
    assert [row[0] for row in result.rows] == ["name", *(row[0] for row in ROWS)]
    close(components(result.table), full_svd(VALUES, scale=True).scores[:, :2])
    document = pca.json("columns", "DATA.TXT")
    assert [column["name"] for column in document["columns"]] == ["name", "x", "y", "z"]
    close([column["mean"] for column in document["columns"][1:]], VALUES.mean(axis=0))


@pytest.mark.parametrize("form", [*PACKED, "UTF-16", "title rows"])
def test_from_a_pipe(pca, form):
    content = TWINS[form]
    result = pca("fit", stdin=content if isinstance(content, bytes) else content.encode())
    close(components(result.table), full_svd(VALUES).scores[:, :2])


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("decimal commas", "semicolon-separated; decimal commas"),
        ("Windows-1252", "cp1252"),
        ("title rows", "2 lines above the table skipped"),
        ("units", "units skipped"),
        ("per cent", "0.12 in x"),
        ("thousands", "between thousands"),
        ("comments", "comments skipped"),
    ],
)
def test_the_summary_states_each_guess(pca, form, note):
    assert note in pca("fit", write("t.csv", TWINS[form])).err
    assert "read as" not in pca("fit", write("t.csv", CLEAN)).err


@pytest.mark.parametrize(
    ("content", "features", "labels"),
    [
        (BODY, ["column_2", "column_3", "column_4"], ["column_1"]),
        ("name,1990,1995,2000\n" + BODY, ["1990", "1995", "2000"], ["name"]),
        (body("{1},{2},{3}", "400.5,401.0,401.5\n"), ["400.5", "401.0", "401.5"], []),
        (body("{1},{2},{3}", "0,1,2\n"), ["0", "1", "2"], []),
        (",17,4,9\n" + BODY, ["17", "4", "9"], [""]),
        ('"x","y","z"\n' + BODY, ["x", "y", "z"], [""]),
        (body('"{}" {} {} {}', '"x" "y" "z"\n'), ["x", "y", "z"], [""]),
        ("name,x,x,\n" + BODY, ["x", "x_2", "column_4"], ["name"]),
        (",Left,,Right\nname,x,y,x\n" + BODY, ["Left x", "Left y", "Right x"], ["name"]),
        (body("{1} {2} {3}", "# x y z\n"), ["x", "y", "z"], []),
        (body('"{}" {} {} {}', '"2019" "2020" "2021"\n'), ["2019", "2020", "2021"], [""]),
        ("name,A,A,A\nnm,45000,52000,60000\n" + BODY, ["A 45000", "A 52000", "A 60000"], ["name nm"]),
        (",N,N,P\nyear,2018,2019,2018\nsite,,,\n" + BODY, ["N 2018", "N 2019", "P 2018"], ["site"]),
        (",N,N,P\n,mean,sd,mean\nsite,,,\n" + BODY, ["N mean", "N sd", "P mean"], ["site"]),
        ("what,Cu,Zn,Pb\ntype,Result,Result,Result\n" + CLEAN, ["x", "y", "z"], ["name"]),
        ("Sample,0.5,900,2\n" + BODY, ["0.5", "900", "2"], ["Sample"]),
        ("Key,3\nOther,15\n" + CLEAN.replace(",z", ",w"), ["x", "y", "w"], ["name"]),
        (body("a,{0},{1},{2},{3}", ",,x,y,z\n"), ["x", "y", "z"], ["", "level_1"]),
        (body("#{},{},{},{}"), ["x", "y", "z"], ["name"]),
        (body("{};1|2|3|4|5,{},{},{}"), ["x", "y", "z"], ["name"]),
        (body('{} 5" pipe,{},{},{}'), ["x", "y", "z"], ["name"]),
    ],
)
def test_headers_and_odd_labels(pca, content, features, labels):
    document = pca.json("fit", write("t.csv", content))
    assert (document["features"], document["labels"], document["rows_used"]) == (features, labels, 6)
    close(document["explained_variance"], full_svd(VALUES).variances[:2])


@pytest.mark.parametrize(
    ("content", "cause", "cure"),
    [
        (CLEAN + "Total,18.25,16016,7.5\n", "line 8: the last row", ["--skip-footer", 1]),
        (body("{1},{2},{3}", "x,y,z\n") + "18.25,16016,7.5\n", "totals", ["--skip-footer", 1]),
        (CLEAN + "Mean,3,2669,1\nSD,2,1600,4\n", "last 2 rows", ["--skip-footer", 2]),
        (CLEAN + "Mean,3,2669,1\nSD,2,1600,4\n%RSD,6,6,4\nSpike,1,1,1\n", "last 4 rows", ["--skip-footer", 4]),
        (CLEAN + "All,3,2669,1\n", '"All", looks like a summary', ["--skip-footer", 1]),
        (HEADER + "who,long,wide,deep\nq1,q2,q3,q4\n" + BODY, "--header-rows 3", ["--header-rows", 3]),
        (CLEAN + "Source: us\n", "line 8: 1 field", ["--skip-footer", 1]),
        (HEADER + "who,long,wide,deep\n" + BODY, "line 2: this line and the one above", ["--header-rows", 2]),
        ("name,A,A,A\npeak,45000,52000,60000\n" + BODY, "line 2: this line could be", ["--header-rows", 2]),
        ("what,p,q,r\n" + CLEAN, "--skip-rows 1", ["--skip-rows", 1]),
        ("who,7,3,4\n" + BODY, "--header", ["--header"]),
        ("name,x\n" + BODY, "the header has 2 names", ["--skip-rows", 1]),
        (CLEAN.replace("Zoë", "Zo\u0142").encode("cp1250") + b"\x81,,,\n", "bytes that are not", None),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(pca, content, cause, cure):
    message = pca.error("fit", write("t.csv", content))
    assert cause in message
    if cure:
        assert cure[0] in message
        close(pca.json("fit", "t.csv", *cure)["explained_variance"], full_svd(VALUES).variances[:2])


def test_three_digits_after_a_comma_need_a_decision(pca):
    name = write("t.csv", "x;y\n1,234;7\n2,500;9\n4,125;3\n")
    assert 'line 2: "1,234" could have decimals' in pca.error("fit", name)
    means = [pca.json("columns", name, "--decimal", mark)["columns"][0]["mean"] for mark in ",."]
    close(means, [7.859 / 3, 7859 / 3])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("\nd,", '\n"d,'), "line 4: a quote opens"),
        (CLEAN.replace("\nb c,", '\n"b c,').replace("\nf,", '\nf",'), "line 3: a quote opens"),
        (CLEAN.replace("3.25,", ""), "line 4: 3 fields"),
        (CLEAN.replace("1.5,", "", 1), "line 2: 3 fields"),
        (CLEAN.replace("3.25,", "3,25,"), "line 4: 5 fields"),
        (CLEAN[:-8], "cut off"),
        (HEADER + "blank,ND,ND,ND\nlow,ND,ND,ND\n" + BODY, 'line 2, column "x": "ND"'),
        (HEADER + "blank,,,\nlow,ND,<LOD,n.d.\n" + BODY, 'line 3, column "x": "ND"'),
        (HEADER + "Total,18.25,16016,7.5\n" + BODY, "line 2: this row holds the totals"),
        (CLEAN.replace("\nd,", "\nA Total,4,3003.75,1.5\nd,"), "line 4: this row holds the totals"),
        ('"","a","b"\n"1","x","y"\n"2","y","y"\n"3","x","z"\n', "no numeric column"),
        ("age,n\n40-,1\n50-,5\n60-,2\n", '"40-" is not a number'),
        ("Title\n1,5\n2,25\n3,7\n", "line 2: this could be one column with decimal commas, or two"),
        (body("{} {} {} {}", "x y z\n"), "put quotes around names"),
        ('[{"x": 1, "y": 2},\n{"x": 2, "y": 1}]', "is JSON"),
        (("name,400,410,420\n" + BODY) * 2, "line 8: this row is the same as the header"),
        (CLEAN.replace("2.5,", '"1,085",', 1), "could be read in two ways"),
        (CLEAN + CLEAN, "header is repeated"),
        (body("{},${},{},{}").replace("$4.0", "€4.0"), 'line 5, column "x"'),
        (body("{},{:.0%},{},{}").replace("400%", "4"), "lacks the %"),
        (body("{},<{},{},{}"), '"<1.5" is not a number'),
        (SEMICOLONS.replace("3.25", "3,25"), "--decimal ,"),
        (gzip.compress(CLEAN.encode())[:-20], "cut off"),
        (lzma.compress(CLEAN.encode())[:-20], "cut off"),
        (zipped(a=CLEAN, b=CLEAN), "2 files"),
        (b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(5000), "binary"),
        (b"\0" * 300_000, "binary"),
    ],
)
def test_faults_are_named(pca, content, cause):
    assert cause in pca.error("fit", write("t.csv", content))


def test_a_group_called_average_is_no_summary(pca):
    assert pca.json("fit", write("t.csv", HEADER + "average,1,2,3\n" + BODY * 5 + "average,4,5,6\n"))["rows_used"] == 32


def test_a_lone_column_with_decimal_commas(pca):
    for options, content in (([], "x\n1,5\n2,25\n3\n"), (["--decimal", ","], "1,5\n2,25\n3,0\n")):
        assert pca.json("columns", write("t.csv", content), *options)["columns"][0]["mean"] == 2.25


def test_a_missing_first_cell_does_not_make_a_header(pca):
    document = pca.json("fit", write("t.csv", ",9.6,11.9\n8.3,11.1,13.9\n7.8,6.2,8.1\n3.0,9.3,6.2\n"))
    assert (document["rows_read"], len(document["features"])) == (4, 3)


def test_a_late_byte_in_another_encoding_is_an_error_with_its_line(pca):
    name = write("t.csv", (HEADER + BODY.replace("ë", "e") * 8000 + "é,1,2,3\n").encode("cp1252"))
    assert "line 48002: bytes that are not utf-8" in pca.error("fit", name)
    assert pca("fit", name, "--encoding", "cp1252").rows[-1][0] == "é"


def test_past_the_limits_a_file_is_refused(pca):
    assert "64 MiB" in pca.error("fit", write("line.csv", b"1" * (80 << 20)))
    assert "line 60002: a line is longer" in pca.error(
        "fit", write("late.csv", HEADER + BODY * 10_000 + "1" * (90 << 20))
    )
    assert "line 60002: more than" in pca.error("fit", write("late.csv", HEADER + BODY * 10_000 + "1," * (20 << 20)))
    assert "1,000,000 columns" in pca.error("fit", write("wide.csv", (b"1," * 1_000_001 + b"\n") * 3))


@pytest.mark.parametrize(
    ("content", "word"),
    [("x;y\n1,5;2\n-99,9;1\n3,5;7\n4,0;1\n", "-99,9"), ('x,y\n1.5,2\n"9,999",1\n3.5,7\n4,1\n', "9,999")],
)
def test_a_placeholder_is_named_as_the_file_writes_it(pca, content, word):
    column = pca.json("columns", write("t.csv", content), f"--na-value={word}")["columns"][0]
    assert (column["missing"], column["mean"]) == (1, 3)


def test_a_row_called_total_that_is_no_sum_is_a_sample(pca):
    assert pca.json("fit", write("t.csv", CLEAN.replace("\nd,", "\nTotal fat,")))["rows_used"] == 6


@pytest.mark.parametrize(
    "content",
    [
        "gene,ctl,ctl,trt,trt\nACTB,900,950,1000,1020\ng1,3,8,5,1\ng2,7,2,9,4\ng3,1,6,2,8\n",
        ",x,,y,\nid,a,b,a,b\ns0,,,,\ns1,1,2,3,4\ns2,4,1,7,2\ns3,2,9,1,1\n",
        "pooling,x,y\ncls,1,2\nmax,2,1\navg,3,5\nattention,4,3\n",
    ],
)
def test_samples_that_resemble_a_header_or_summary_are_kept(pca, content):
    assert pca.json("fit", write("t.csv", content))["rows_read"] == 4
