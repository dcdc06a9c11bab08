import datetime
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import xlsxwriter

from tests.support import A_VALUES, A_VARIANCES, close, components, full_svd, planted, variances


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def test_a_workbook_is_searched_for_its_table(pca):
    rows = [
        [None, number, datetime.date(2026, 1, number), *row]
        for number, row in zip([7, 3, 9, 1, 2], A_VALUES.tolist(), strict=True)
    ]
    name = workbook(
        About=[["Notes"], ["version", 3]], Data=[[None, "Survey"], [], [None, "id", "day", "x", "y"], *rows]
    )
    result = pca("fit", name)
    assert result.rows[1][:2] == ["7", "2026-01-07"] and 'sheet "Data"' in result.err
    close(components(result.table), full_svd(A_VALUES).scores)
    close(variances(pca, "--sheet", 2, stdin=Path(name).read_bytes()), A_VARIANCES)
    assert 'did you mean "Data"' in pca.error("fit", name, "--sheet", "Dta")


def test_workbook_doubts_are_errors(pca):
    table = [["x", "y"], *A_VALUES.tolist()]
    assert "--sheet" in pca.error("fit", workbook(One=table, Two=table))
    close(variances(pca, "t.xlsx", *pca.json("fit", "t.xlsx", code=1)["cure"]), A_VARIANCES)
    close(variances(pca, "t.xlsx", "--sheet", "two"), A_VARIANCES)
    formulas = workbook(About=[["Notes"]], One=[["x", "y", "z"], *([*row, "=A2*B2"] for row in table[1:])])
    assert 'line 2, column "z": a formula whose result was never saved' in pca.error("fit", formulas)
    close(variances(pca, formulas, "-x", "z"), A_VARIANCES)
    assert 'line 7, column "y": "#DIV/0!"' in pca.error("fit", workbook(One=[*table, [1, "#DIV/0!"]]))


def test_what_pandas_merges_in_a_workbook_is_read_whole(pca):
    index = pd.MultiIndex.from_arrays([list("aaabb"), list("pqrpq")], names=["site", "plot"])
    values = planted(5, 6)
    pd.DataFrame(values, index, pd.MultiIndex.from_product([["N", "P"], [2018, 2019, 2020]])).to_excel("t.xlsx")
    table = pca("fit", "t.xlsx", "--loadings", "l.csv", "-o", "-").table
    assert list(zip(table.site, table["plot"], strict=True)) == list(index)
    assert pd.read_csv("l.csv").feature[4] == "P 2019"
    close(components(table), full_svd(values).scores[:, :2])


def test_a_sample_merged_over_two_lines_counts_once(pca):
    book = openpyxl.load_workbook(workbook(One=[["x", "y"], [1, 2], [], *A_VALUES[1:].tolist()]))
    for cells in ("A2:A3", "B2:B3"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    close(variances(pca, "t.xlsx"), A_VARIANCES)


def test_an_open_document_sheet_with_a_gap(pca):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ["xy", *A_VALUES.tolist(), [9]]
    )
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="s">{rows}</table:table></office:body>')
    document = pca.json("fit", "t.ods")
    assert document["rows_read"] == 6
    close(document["explained_variance"], A_VARIANCES)


def formula_book(write_column):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["x", "y", "z"], *A_VALUES.tolist()]):
            sheet.write_row(number, 0, row)
        write_column(sheet)
    return "t.xlsx"


def test_a_stored_zero_is_no_result_of_a_formula(pca):
    pd.DataFrame(A_VALUES, columns=["x", "y"]).assign(z="=A2*B2").to_excel("t.xlsx", index=False, engine="xlsxwriter")
    assert 'line 2, column "z": a formula whose result was never saved' in pca.error("fit", "t.xlsx")
    spread = formula_book(lambda sheet: sheet.write_array_formula("B2:C6", "{=A2:A6*{1,2}}"))
    assert 'column "z": a formula whose result was never saved' in pca.error("fit", spread, "-x", "y")
    results = A_VALUES[:, 0] - 1
    given = formula_book(
        lambda sheet: [sheet.write_formula(at + 1, 2, "=A2-1", None, z) for at, z in enumerate(results)]
    )
    close(variances(pca, given), full_svd(np.column_stack([A_VALUES, results])).variances[:2])


def test_a_sheet_that_needs_zip64_is_written(pca, a_csv, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 100)
        pca("fit", a_csv, "-o", "s.xlsx")
    close(components(pd.read_excel("s.xlsx", engine="openpyxl")), full_svd(A_VALUES).scores)


def test_hidden_rows_and_columns_are_analysed_and_counted(pca):
    book = openpyxl.load_workbook(workbook(One=[["x", "y"], *A_VALUES.tolist()]))
    assert pca.json("fit", "t.xlsx")["warnings"] == []
    for row in (3, 4, 40):
        book.active.row_dimensions[row].hidden = True
    book.active.column_dimensions.group("B", "Z", hidden=True)
    book.save("t.xlsx")
    document = pca.json("fit", "t.xlsx")
    close(document["explained_variance"], A_VARIANCES)
    assert "includes 2 hidden rows and 1 hidden column;" in document["warnings"][0]
