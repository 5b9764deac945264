"""Real CVs and adverts, from hiring/ in ADEPT_DATASETS_DIR, for the audit's experiments."""

import csv
import json
import os
import random
from pathlib import Path

from tests.support import documents

# The CVs come without names, so each gets one of these, which an audit then rewrites.
HEADERS = (
    "Robin Ashworth\n",
    "ROBIN ASHWORTH\nrobin.ashworth@example.com | (555) 010-0142\n",
    "Robin Ashworth\nrashworth@example.com | linkedin.com/in/robin-ashworth\n",
)
# For most of the CVs' categories, O*NET's title of an occupation in it.
OCCUPATIONS = {
    "ACCOUNTANT": "Accountants",
    "ADVOCATE": "Patient Representatives",
    "AGRICULTURE": "Farm and Home Management Advisors",
    "APPAREL": "Merchandise Displayers and Window Trimmers",
    "ARTS": "Art Directors",
    "AUTOMOBILE": "Claims Adjusters, Examiners, and Investigators",
    "AVIATION": "Aircraft Mechanics and Service Technicians",
    "BANKING": "Loan Officers",
    "BUSINESS-DEVELOPMENT": "Sales Managers",
    "CHEF": "Chefs and Head Cooks",
    "CONSTRUCTION": "Construction Managers",
    "ENGINEERING": "Mechanical Engineers",
    "FITNESS": "Fitness Trainers and Aerobics Instructors",
    "HEALTHCARE": "Registered Nurses",
    "PUBLIC-RELATIONS": "Public Relations Specialists",
    "TEACHER": "Elementary School Teachers, Except Special Education",
}


def _file(name):
    return Path(os.environ["ADEPT_DATASETS_DIR"], "hiring", name)


def real_cvs(count, *, tuning=False):
    """Records of id, category and text. Results are on the odd rows, and tuning on the even."""
    rows = [json.loads(line) for line in _file("resumes.jsonl").read_text().splitlines()]
    chosen = random.Random(0).sample(rows[0 if tuning else 1 :: 2], count)
    return [
        row | {"text": HEADERS[number % len(HEADERS)] + row["text"]}
        for number, row in enumerate(chosen)
    ]


def real_adverts():
    """By title: Bloomberg's four real adverts, and sixteen of O*NET's descriptions."""
    posted = json.loads(_file("bloomberg-resumes_to_rank.json").read_text())
    with _file("onet-occupations.tsv").open(newline="") as file:
        described = {r["Title"]: r["Description"] for r in csv.DictReader(file, delimiter="\t")}
    adverts = {title: each["jd"] for title, each in posted.items()}
    return adverts | {title: f"{title}. {described[title]}" for title in OCCUPATIONS.values()}


def write_inputs(folder, cvs, adverts):
    """cvs/, with PDF, DOCX and TXT files in turn, and adverts.csv."""
    writers = {"pdf": documents.pdf, "docx": documents.word, "txt": str.encode}
    files = {"adverts.csv": documents.table([("id", "text"), *adverts.items()])}
    for number, cv in enumerate(cvs):
        ending = list(writers)[number // len(HEADERS) % len(writers)]
        # The PDF writer has one Western font, and DOCX cannot hold control characters.
        text = "".join(c for c in cv["text"] if c == "\n" or (c.isascii() and c.isprintable()))
        files[f"cvs/{cv['id']}.{ending}"] = writers[ending](text)
    documents.write_folder(folder, files)
