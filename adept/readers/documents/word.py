"""The text of a DOCX file: page headers, the body in order, then footers.

python-docx opens the package. Its paragraphs and tables leave out text boxes, content controls and
tracked insertions, and repeat merged cells, so the XML beneath them is walked instead.
"""

import io
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

import docx
from docx.document import Document
from docx.oxml.ns import qn

from adept.readers.decoding import unreadable

MOST_EXPANDED_BYTES = 64 * 2**20

_PARAGRAPH, _TEXT, _TEXT_BOX = qn("w:p"), qn("w:t"), qn("w:txbxContent")
_CHARACTERS = {
    qn("w:br"): "\n",
    qn("w:cr"): "\n",
    qn("w:tab"): "\t",
    qn("w:ptab"): "\t",
    qn("w:noBreakHyphen"): "-",
}
_NOT_SHOWN = {
    qn("w:pPr"),  # Its tab stops are `w:tab` too.
    qn("w:del"),
    qn("w:moveFrom"),
    # A second copy of each text box, for older versions of Word.
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}


def word_text(content: bytes) -> str:
    parts = ZipFile(io.BytesIO(content)).infolist()
    if not any(part.filename.startswith("word/") for part in parts):
        raise unreadable("It is a zip, but no DOCX file. Unpack it, or save it as PDF or DOCX.")
    if sum(part.file_size for part in parts) > MOST_EXPANDED_BYTES:
        raise unreadable(
            f"It expands past the limit of {MOST_EXPANDED_BYTES // 2**20} MB. Remove its pictures."
        )
    document = docx.Document(io.BytesIO(content))
    body = "\n".join(_lines(document.element.body))
    return "\n".join([*_margins(document, "header"), body, *_margins(document, "footer")])


def _margins(document: Document, kind: str) -> list[str]:
    """The text of each header or footer that is shown, once, and the first page's first."""
    texts = []
    for section in document.sections:
        shown = {
            f"first_page_{kind}": section.different_first_page_header_footer,
            kind: True,
            f"even_page_{kind}": document.settings.odd_and_even_pages_header_footer,
        }
        for name, is_shown in shown.items():
            margin = getattr(section, name)
            if is_shown and not margin.is_linked_to_previous:
                texts.append("\n".join(_lines(margin.part.element)))
    return list(dict.fromkeys(texts))


def _lines(container: Any) -> Iterator[str]:
    """Each paragraph below an element, whether in a table's cell or a content control."""
    for element in container:
        if element.tag == _PARAGRAPH:
            boxes: list[Any] = []
            text = "".join(_characters(element, boxes))
            for box in boxes:  # A box floats, so it must not cut its paragraph in two.
                yield from _lines(box)
            yield text
        elif element.tag not in _NOT_SHOWN:
            yield from _lines(element)


def _characters(container: Any, boxes: list[Any]) -> Iterator[str]:
    """A paragraph's own text. The text boxes that are anchored in it are added to `boxes`."""
    for element in container:
        if element.tag == _TEXT:
            yield element.text or ""
        elif element.tag in _CHARACTERS:
            yield _CHARACTERS[element.tag]
        elif element.tag == _TEXT_BOX:
            boxes.append(element)
        elif element.tag not in _NOT_SHOWN:
            yield from _characters(element, boxes)
