"""The text layer of a PDF. Form feeds part the pages, so that `clean_book` can find their heads and numbers."""

from contextlib import closing

from corpusmill.errors import require_extra
from corpusmill.formats.chunks import LARGEST_DOCUMENT, Unread

MOST_PAGES = 20_000
FEWEST_CHARS_A_PAGE = 20  # on average; a scan often has a stamp or a page number as its only text


def read_pdf(content: bytes) -> tuple[str, dict[str, str]]:
    require_extra("pypdfium2", "pdf")
    import pypdfium2

    pages, size = [], 0
    try:
        with closing(pypdfium2.PdfDocument(content)) as pdf:
            for number in range(len(pdf)):
                with closing(pdf[number]) as page, closing(page.get_textpage()) as layer:
                    pages.append(layer.get_text_range())
                if (size := size + len(pages[-1])) > LARGEST_DOCUMENT or len(pdf) > MOST_PAGES:
                    raise Unread("too_large", f"it has {len(pdf)} pages; split it")
            title = pdf.get_metadata_value("Title")
    except pypdfium2.PdfiumError as error:
        raise Unread("encrypted" if "password" in str(error).lower() else "bad_record", str(error)) from None
    if sum(len(page.strip()) for page in pages) < FEWEST_CHARS_A_PAGE * max(len(pages), 1):
        raise Unread("no_text_layer", "it is a scan with no text; run OCR on it first")
    # PDFium joins a word that was split over two lines, and leaves a mark where the hyphen was.
    text = "\f".join(pages).replace("\r\n", "\n").replace("\ufffe", "-\n").replace("\x02", "-\n")
    return f"{text}\f", {"title": title} if title else {}
