"""The XML of an .xlsx sheet, for what calamine does not tell."""

import io
import re
import zipfile
from xml.etree import ElementTree

# A formula whose result is an empty text has t="str", and is rightly empty.
_WITHOUT_RESULT = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def sheet_markup(workbook: bytes, sheet: str) -> bytes | None:
    """None for the other kinds of workbook."""
    if not workbook.startswith(b"PK"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(workbook))
    members = archive.namelist()
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(members):
        return None
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {text for one in sheets if one.get("name") == sheet for key, text in one.items() if key.endswith("}id")}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = tuple(link.get("Target", "").lstrip("/") for link in links if link.get("Id") in ids)
    return next((archive.read(member) for member in members if member.endswith(targets)), None)


def uncalculated_cells(markup: bytes) -> list[tuple[int, int]]:
    """Formulas that a program wrote without their results. calamine shows them as empty."""
    if b"</f>" not in markup:
        return []
    from xlsxwriter.utility import xl_cell_to_rowcol

    return [xl_cell_to_rowcol(cell.decode()) for cell in _WITHOUT_RESULT.findall(markup)]
