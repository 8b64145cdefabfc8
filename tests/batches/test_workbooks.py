import io
import zipfile

import pytest
from openpyxl import Workbook

from baton.batches.leads import read_leads
from baton.errors import InvalidInput

LEADS = [["Email"], ["a@acme.example"], ["b@acme.example"]]


def book(**sheets):
    workbook = Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return workbook


def saved(workbook):
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def with_parts(data, parts):
    with zipfile.ZipFile(io.BytesIO(data)) as old:
        parts = {name: old.read(name) for name in old.namelist()} | parts
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in parts.items():
            new.writestr(name, content)
    return file.getvalue()


def test_a_report_is_found_behind_its_cover_with_the_rows_and_columns_that_excel_shows():
    report = [[], [], [None, "Leads"], [None, "Email", "Company", "Opt out", "Who"]]
    report += [[None, "a@acme.example", 1860, False, "Ann"], [], [None, "b@acme.example", "B", True]]
    data = saved(book(Cover=[["Made by", "me@us.example"]], Report=report))
    data = with_parts(data, {"xl/media/logo.png": b"\x89PNG"})
    leads = read_leads(data, "misnamed.csv", {"name": "5"})
    assert [(lead.line, lead.name, lead.company, lead.skip) for lead in leads] == [
        (5, "Ann", "1860", None),
        (7, None, "B", "opted out"),
    ]


def test_two_sheets_of_leads_need_a_choice():
    data = saved(book(North=LEADS, South=LEADS[:2]))
    with pytest.raises(InvalidInput, match="--column sheet=North or --column sheet=South"):
        read_leads(data, "leads.xlsx")
    assert len(list(read_leads(data, "leads.xlsx", {"sheet": "south"}))) == 1


def test_a_sheet_of_opt_outs_is_obeyed_and_not_written_to():
    data = saved(book(Unsubscribed=[["b@acme.example"]], Leads=LEADS))
    assert [lead.skip for lead in read_leads(data, "leads.xlsx")] == [None, "opted out"]


@pytest.mark.parametrize(
    ("place", "cause"), [("XFD1048576", "rows"), ("XFD1", "columns"), ("ZZ99999", "cells")]
)
def test_a_far_cell_is_refused_unless_it_is_only_a_format(place, cause):
    workbook = book(Leads=LEADS)
    workbook["Leads"][place].number_format = "0.00"
    assert len(list(read_leads(saved(workbook), "leads.xlsx"))) == 2
    workbook["Leads"][place] = "x"
    with pytest.raises(InvalidInput, match=f"more than .* {cause}"):
        read_leads(saved(workbook), "leads.xlsx")


def test_a_long_text_that_many_cells_share_is_refused():
    rows = '<row><c t="s"><v>0</v></c></row>' * 600
    parts = {
        "xl/sharedStrings.xml": f"<sst><si><t>{'x' * 10**6}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    with pytest.raises(InvalidInput, match="unpacks to more than"):
        read_leads(with_parts(saved(book()), parts), "leads.xlsx")


def test_half_a_workbook_is_refused():
    with pytest.raises(InvalidInput, match="not a whole"):
        read_leads(saved(book(Leads=LEADS))[:2000], "leads.xlsx")
