"""Formulas that a program wrote into an .xlsx file without their results, which calamine shows as empty."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol

# A formula whose result is an empty text has t="str", and is rightly empty.
_WITHOUT_RESULT = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def uncalculated_cells(workbook: bytes, sheet: str) -> Iterator[tuple[int, int]]:
    if not zipfile.is_zipfile(io.BytesIO(workbook)):
        return
    archive = zipfile.ZipFile(io.BytesIO(workbook))
    if (member := _member_of(archive, sheet)) and b"</f>" in (content := archive.read(member)):
        yield from (xl_cell_to_rowcol(cell.decode()) for cell in _WITHOUT_RESULT.findall(content))


def _member_of(archive: zipfile.ZipFile, sheet: str) -> str | None:
    members = archive.namelist()
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(members):
        return None
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {text for one in sheets if one.get("name") == sheet for key, text in one.items() if key.endswith("}id")}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = tuple(link.get("Target", "").lstrip("/") for link in links if link.get("Id") in ids)
    return next((member for member in members if member.endswith(targets)), None)
