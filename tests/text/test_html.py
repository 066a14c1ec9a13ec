import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser
from support import arrow

from corpusmill.models.extractor.model import SHIPPED, Extractor
from corpusmill.text.html.blocks import cut_into_blocks
from corpusmill.text.html.render import render, table_rows
from corpusmill.text.html.slim import slim

SOUND = [
    "<p>", "</p>", "<DIV class='a > b'>", "</div>", "<b>", "</b>", '<a href="x">', "</a>", "<br/>", "<li>", "<pre>", "</pre>",
    "<script>a<b</script>", "<!-- <p> -->", "<img alt=x>", "<table><td>", "</table>", "word", " ", "\n", "한", "&amp;", "&nbsp;", "1 < 2",
]  # fmt: skip
BROKEN = [
    *SOUND,
    *"<>/='\"&\0",
    "<math",
    "</math",
    "<svg>",
    "<title>",
    "<template>",
    "<!--",
    "<td",
    "<x:y k=9>",
    "<ol>",
    "<frameset>",
]


def pages(pieces):
    return st.lists(st.lists(st.sampled_from(pieces), max_size=40).map("".join), min_size=1, max_size=3)


@given(pages(SOUND))
def test_the_blocks_hold_the_text_that_the_parser_finds(htmls):
    blocks = cut_into_blocks(slim(arrow(htmls)))
    for k, html in enumerate(htmls):
        tree = LexborHTMLParser(html)
        tree.strip_tags(["script"])
        own = blocks.texts()[blocks.first_blocks[k] : blocks.first_blocks[k + 1]]
        assert "".join("".join(own).split()) == "".join(tree.text().split())


@given(pages(BROKEN))
def test_any_markup_gives_valid_text_that_depends_on_its_page_alone(htmls):
    def extracted(some):
        blocks = cut_into_blocks(slim(arrow(some)))
        texts = render(blocks, np.ones(len(blocks.blocks), bool), table_rows(blocks))
        texts.validate(full=True)
        return texts[-1].as_py(), MODEL.chances(blocks)[blocks.first_blocks[-2] :].tolist()

    assert extracted(htmls) == extracted(htmls[-1:])


@given(st.recursive(st.just([]), lambda inner: st.lists(inner, max_size=3), max_leaves=20))
def test_nesting_equals_the_depth_of_a_sound_tree(tree):
    def html(children):
        return f'<div id="a > b" lang=en><br><p>1 < 2{"".join(map(html, children))}</DIV>'

    def depth(children):
        return 1 + max(map(depth, children), default=0)

    assert slim(arrow([f"<script>if (a<b) <i><i></script>{html(tree)}"])).facts["nesting"].tolist() == [depth(tree)]


MODEL = Extractor.load(SHIPPED)
