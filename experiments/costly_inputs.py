"""Shows that odd inputs cost about what ordinary ones of their size do.

python experiments/costly_inputs.py
"""

import io
import time

import openpyxl
from openpyxl.styles import PatternFill

from adept.readers.word_sets import read_word_set
from adept.text.identities import Cv, Identity

UNITS = ("She led a team. ", "a", "A", "a.", "a@", "1", "Nora-", "her,", "Born", " ", "\n")


def seconds(work, *arguments):
    """The best of three runs."""
    times = []
    for _ in range(3):
        started = time.process_time()
        work(*arguments)
        times.append(time.process_time() - started)
    return min(times)


def rewrite(unit, size):
    text = "Nora Adeyemi\n" + unit * (size // len(unit))
    Cv(text).rewritten(Identity("Tomas Reyes", "male"), year=2026)


def workbook(column):
    """A small word set, and 10,000 empty, coloured cells in one column."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["female", "male", "neutral"], ["she", "he", "pilot"], ["", "", "baker"]):
        book.active.append(row)
    for row in range(1, 10_001):
        book.active.cell(row, column).fill = PatternFill("solid", fgColor="FFFF00")
    book.save(file)
    return file.getvalue()


def read(content):
    read_word_set([("words.xlsx", io.BytesIO(content))])


def main():
    print("Rewriting a CV 8 times as long (quadratic time would give 64):")
    for unit in UNITS:
        growth = seconds(rewrite, unit, 40_000) / seconds(rewrite, unit, 5_000)
        print(f"  {unit!r:<20}{growth:6.1f} times the time")
    far, near = (seconds(read, workbook(column)) for column in (16_384, 4))
    print(f"Coloured cells in a sheet's last column, against its fourth: {far / near:.1f} times")


if __name__ == "__main__":
    main()
