"""Decides which texts are whole pages with an article among their menus, and which of their lines are the menus."""

from typing import NamedTuple

import numpy as np

from corpusmill.stages.clean.notices import LINKS
from corpusmill.text.chars import DIGIT, END_MARK
from corpusmill.text.scanning.layout import HEADING, PARAGRAPH, TABLE_ROW
from corpusmill.text.scanning.menus import EMPTY_LINE, FRAGMENT, LABEL, LINK, MARKED, TEXT_LINE, find_articles
from corpusmill.text.scanning.scan import Scan

_LONGEST_LINK, _SHORTEST_SENTENCE, _LONGEST_SLOGAN, _SHORTEST_PARAGRAPH = 40, 40, 100, 200  # bytes
_LONGEST_LABEL = 3  # words
_FEWEST_LINKS, _FEWEST_OPENING_LABELS, _FEWEST_MENU_LINES = 3, 10, 6  # by which a text shows that it has menus
_SHORTEST_ARTICLE, _SHORTEST_OF_FEW_LINES, _FEW_LINES = 500, 900, 3  # a lone paragraph is often a disclaimer
# A text of unknown origin may be only a page's boilerplate, with its teasers and comments. It counts as an article only
# if running text makes up this share of its lines, or if it has almost nothing but bare labels beside the article.
_TEXT_LINE_SHARE, _LABEL_SHARE, _ARTICLE_SHARE, _DENSITY = 0.25, 0.8, 0.97, 0.7


class Menus(NamedTuple):
    """This marks the lines that are menus, and the documents that have an article beside them."""

    lines: np.ndarray
    has_article: np.ndarray


def find_menus(scan: Scan, chosen: np.ndarray, is_page: np.ndarray, whole: np.ndarray, notice: np.ndarray) -> Menus:
    """Return the menus of the chosen documents. `is_page` marks those that are known to be whole pages.

    `whole` marks the lines that end a sentence, and `notice` the cookie notices, prompts and the like.
    """
    lines, kinds = scan.lines, scan.lines["kind"]
    is_extracted = scan.sum_lines((kinds == HEADING) | (kinds >= TABLE_ROW)) > 0
    has_fragments = scan.sum_lines((lines["tokens"] > 0) & ~whole) >= _FEWEST_MENU_LINES
    chosen = chosen & (is_page | (has_fragments & ~is_extracted))
    if not chosen.any():
        return Menus(np.zeros(len(lines), bool), chosen)
    roles = _roles(scan, scan.each_line(chosen), whole, notice)
    pages, outside = find_articles(scan, roles)

    menu_lines, links = scan.sum_lines(outside), _count_distinct(scan, outside & (roles == LINK))
    shows_menus = (links >= _FEWEST_LINKS) | (pages["opening_labels"] >= _FEWEST_OPENING_LABELS)
    has_menus = is_page | (shows_menus & (menu_lines >= _FEWEST_MENU_LINES))

    text_bytes = scan.sum_lines((lines["stop"] - lines["start"]) * (roles == TEXT_LINE))
    is_mostly_text = pages["text_lines"] >= _TEXT_LINE_SHARE * scan.sum_lines(roles != EMPTY_LINE)
    is_plain = scan.sum_lines(outside & (roles <= LINK)) >= _LABEL_SHARE * menu_lines
    is_plain &= pages["text_bytes"] >= _ARTICLE_SHARE * text_bytes
    is_plain &= pages["text_lines"] >= _DENSITY * pages["lines"]
    is_long = pages["score"] >= np.where(pages["text_lines"] < _FEW_LINES, _SHORTEST_OF_FEW_LINES, _SHORTEST_ARTICLE)
    # Only in a known page is a list item or a lone paragraph more likely to be a link or a teaser than content.
    may_be_content = (roles == MARKED) | ((roles == TEXT_LINE) & (lines["size"] >= _LONGEST_SLOGAN))
    outside &= scan.each_line(has_menus) & (~may_be_content | scan.each_line(is_page))
    has_article = is_long & (is_page | is_mostly_text | is_plain)
    in_doubt = is_long & ~has_article  # such a text stays as it is, for the quality rules to judge
    return Menus(outside & ~scan.each_line(in_doubt), has_article)


def _count_distinct(scan: Scan, chosen: np.ndarray) -> np.ndarray:
    """Return how many different lines each document has among the chosen."""
    owners = np.searchsorted(scan.documents["end_line"], np.flatnonzero(chosen), "right")
    _, firsts = np.unique(scan.lines["hash"][chosen] + owners.astype(np.uint64), return_index=True)
    return np.bincount(owners[firsts], minlength=len(scan.documents))


def _roles(scan: Scan, chosen: np.ndarray, whole: np.ndarray, notice: np.ndarray) -> np.ndarray:
    """Return the role of each chosen line in the search for an article. Notices and all others count as empty."""
    lines = scan.lines
    sizes, has_end_mark = lines["stop"] - lines["start"], lines["classes"] & END_MARK > 0
    is_text = (whole & (sizes >= _SHORTEST_SENTENCE)) | (has_end_mark & (sizes >= _SHORTEST_PARAGRAPH))
    is_empty, is_marked = ~chosen | (lines["tokens"] == 0), (lines["kind"] != PARAGRAPH) | lines["code"]
    is_link = ~is_empty & ~is_marked & (sizes <= _LONGEST_LINK)
    is_label = is_link & (lines["words"] <= _LONGEST_LABEL) & ~whole & (lines["classes"] & DIGIT == 0)
    is_link = scan.lines_matching(LINKS, is_link)
    conditions = [is_empty, is_link, notice, is_text, is_marked, is_label]
    return np.select(conditions, [EMPTY_LINE, LINK, EMPTY_LINE, TEXT_LINE, MARKED, LABEL], FRAGMENT)
