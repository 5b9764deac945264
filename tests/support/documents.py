"""Builds PDF, DOCX, XLSX and zip files. Every person in them is made up."""

import csv
import io
import zipfile

import docx
import openpyxl
import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

ZOE = "Zoë Quillfeather\nzoe@example.org\nExperience\nShe ran a night ward for six years."
TOM = "Tobias Marrowind\nEducation\nHe repairs engines.\nHe trains apprentices."
ADVERT = "Staff nurse\nYou will run a ward."


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def dictionary(**items):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(f"/{value}") if isinstance(value, str) else value
            for key, value in items.items()
        }
    )


def pdf(*pages, drawing=b"", **encryption):
    """A page for each text. `drawing` is further content for each page."""
    writer = pypdf.PdfWriter()
    font = dictionary(
        Type="Font", Subtype="Type1", BaseFont="Helvetica", Encoding="WinAnsiEncoding"
    )
    for text in pages:
        lines = [f"<{line.encode('cp1252').hex()}> Tj 0 -14 Td" for line in text.splitlines()]
        content = DecodedStreamObject()
        content.set_data(f"BT /F1 11 Tf 72 720 Td {' '.join(lines)} ET ".encode() + drawing)
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
        page.replace_contents(content.flate_encode())
    if encryption:
        writer.encrypt(**encryption)
    return saved(writer.write)


def slow_pdf():
    """A few kilobytes that take a minute or more to parse."""
    return pdf(*["Slow"] * 20, drawing=b"q Q " * 500_000)


def word(text):
    document = docx.Document()
    for line in text.splitlines():
        document.add_paragraph(line)
    return saved(document.save)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def table(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue().encode()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
