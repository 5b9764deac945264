"""The text of a PDF, line by line."""

import io
import re
import unicodedata

from pypdf import PasswordType, PdfReader

from adept.readers.decoding import unreadable

MOST_PAGES = 100

_LIGATURE = re.compile("[\ufb00-\ufb06]")


def pdf_text(content: bytes) -> str:
    reader = PdfReader(io.BytesIO(content))
    # An owner's password only restricts printing and editing: the empty password opens the file.
    if reader.is_encrypted and reader.decrypt("") == PasswordType.NOT_DECRYPTED:
        raise unreadable("It is locked with a password. Save a copy without one.")
    if len(reader.pages) > MOST_PAGES:
        raise unreadable(f"It passes the limit of {MOST_PAGES} pages. Split it.")
    text = "\n".join(page.extract_text() for page in reader.pages)
    if not any(map(str.isalpha, text)):
        raise unreadable("It has no text, so it may be a scan. Run it through OCR.")
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return "\n".join(map(_closed_up, text.splitlines()))


def _closed_up(line: str) -> str:
    """A heading with wide letter spacing, often the name, comes out as `J A N E  D O E`."""
    pieces = line.split()
    letters = sum(len(piece) == 1 and piece.isalpha() for piece in pieces)
    # Kerning keeps some letters together, as in `K AT E`.
    if letters < 4 or letters < 0.6 * len(pieces) or max(map(len, pieces)) > 3:
        return line
    return " ".join(word.replace(" ", "") for word in re.split(r"\s{2,}", line.strip()))
