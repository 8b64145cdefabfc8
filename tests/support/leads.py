"""Lead lists about the example site."""

import csv
import io

from baton.batches.sheets import Upload

HEADER = ("Email", "Website", "Name", "Title", "Notes")


def lead_list(*rows, name="leads.csv", delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([HEADER, *((*row, "", "", "")[:5] for row in rows)])
    return Upload(name, text.getvalue().encode())


def people(website, count, domain="northwind.example"):
    return [(f"lead{number}@{domain}", website) for number in range(1, count + 1)]
