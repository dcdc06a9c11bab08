"""Users' text stays text."""

import openpyxl

from tests.support import planted, save, write

RISKY = ["=1+1", "+SUM(A1)", "-2+cmd|' /C calc'!A0", "@foo(1)", "\t=2", "'=kept"]
HARMLESS = ["-5", "+44 20", "@home", "a=b", "'quoted", "<r>x</r>"]


def test_formulas_get_an_apostrophe_in_csv_and_lose_it_again(pca):
    name = save("t.parquet", planted(12, 2), **{"=name": RISKY + HARMLESS})
    result = pca("fit", name, "--save-model", "m.json", "-o", "-")
    assert [row[0] for row in result.rows] == ["'=name", *("'" + text for text in RISKY), *HARMLESS]
    assert result.err.count("warning") == 1
    back = pca("reconstruct", write("s.csv", result.data), "-m", "m.json", "-o", "back.parquet")
    assert "warning" not in back.err
    raw = pca("transform", "back.parquet", "-m", "m.json", "--raw-text", "-q")
    assert [row[0] for row in raw.rows] == ["=name", *RISKY, *HARMLESS] and raw.err == ""


def test_text_is_always_a_string_cell_in_a_workbook(pca):
    texts = [*RISKY, *HARMLESS, "007", "http://example.org", "{=1}"]
    pca("fit", save("t.parquet", planted(15, 2), name=texts), "-o", "s.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook("s.xlsx").active.iter_rows(min_row=2)]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(text, "s", None) for text in texts]


def test_control_characters_never_reach_stderr(pca):
    name = write("t.csv", "a\x1b[31m,b\u202e\n1,2\n2,1\n3,5\n")
    for text in (pca("fit", name).err, pca("columns", name).out, pca.error("fit", name, "-c", "a\x1b[31")):
        assert "\x1b" not in text and "\u202e" not in text and "a\\x1b[31m" in text
