from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser
from support import arrow

from corpusmill.models.extractor import SHIPPED
from corpusmill.models.extractor.model import Extractor
from corpusmill.text.html.cut import cut_into_blocks
from corpusmill.text.html.render import whole_texts
from corpusmill.text.html.skeleton import skeletons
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
    *("<math>", "</math>", "<mfrac>", "<mi>", "<sup>", "</sup>", "<del>", "<code>", "</code>", "<h2>", "<tr>", "<th>"),
    *("<td rowspan=2>", "<ol start=9>", "<span class=katex>", "<span class=ln>", "</span>", "<div class=code>", "7"),
    *('<a href="#n">', '<div style="white-space:pre">', "\\(", "\\)", "\r"),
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
        texts = whole_texts(blocks.slimmed)
        texts.validate(full=True)
        return texts[-1].as_py(), MODEL.probabilities(blocks)[blocks.first_blocks[-2] :].tolist()

    assert extracted(htmls) == extracted(htmls[-1:])


TAGS = [
    "div",
    "p",
    "li",
    "ul",
    "a",
    "span",
    "button",
    "h1",
    "h2",
    "dl",
    "dd",
    "pre",
    "svg",
    "table",
    "td",
    "form",
    "noscript",
    "select",
    "my-tag",
    "desc",
    "sub",
    "b",
]
LEAVES = [
    "Some words, “한글”. ",
    " ",
    "A $5 (fee)",
    "&amp;",
    "&rsquo;",
    "&lt",
    "<br>",
    "<hr>",
    "<img>",
    "<span/>",
    "\r\n",
]


@st.composite
def markup(draw, depth=4):
    """Mostly sound, with some end tags missing or astray."""
    if not depth or draw(st.integers(0, 4)) == 0:
        return draw(st.sampled_from(LEAVES))
    tag = draw(st.sampled_from(TAGS[:6] * 3 + TAGS))
    closed = draw(st.sampled_from([f"</{tag}>"] * 10 + ["", f"</{draw(st.sampled_from(TAGS))}>"]))
    inner = "".join(draw(st.lists(markup(depth - 1), max_size=3)))
    return f"<{tag}{draw(st.sampled_from(['', ' class=main', ' href=x']))}>{inner}{closed}"


@settings(max_examples=400)
@given(st.lists(st.lists(markup(), max_size=3).map("".join), min_size=1, max_size=2))
def test_sparing_the_parser_changes_no_block(htmls):
    slimmed = slim(arrow(htmls))
    spared = cut_into_blocks(slimmed)
    with patch("corpusmill.text.html.cut.skeletons", lambda pages: pages):
        parsed = cut_into_blocks(slimmed)
    assert spared.texts() == parsed.texts()
    assert (spared.blocks.tolist(), spared.elements.tolist()) == (parsed.blocks.tolist(), parsed.elements.tolist())


def test_the_parser_is_spared_only_what_is_sound():
    sound, broken = (
        "<ul><li><a>one and</a></li><li>two</li></ul>",
        "<p>an &eacute; and more words</p><div><b>left open here</div>",
    )
    assert (
        skeletons(slim(arrow([sound + broken])).pages)[0].as_py()
        == "<ul p=4></ul>" + slim(arrow([broken])).pages[0].as_py()
    )


@given(st.text("aZ9 .!)]}\"'$£,한", max_size=80))
def test_a_blocks_counts_equal_the_definition(text):
    solid = text.replace(" ", "")
    for block in cut_into_blocks(slim(arrow([f"<p>{text}</p>"]))).blocks:
        assert block["width"] == 2 * len(solid) + 3 * solid.count("한")
        assert (block["digits"], block["capitals"]) == (solid.count("9"), solid.count("Z"))
        assert (block["signs"], block["prices"]) == (sum(not c.isalnum() for c in solid), sum(map(solid.count, "$£")))
        assert block["end_marks"] == sum(map(solid.count, ".!"))
        assert block["ends_sentence"] == solid.rstrip(")]}\"'").endswith((".", "!"))


@given(st.recursive(st.just([]), lambda inner: st.lists(inner, max_size=3), max_leaves=20))
def test_nesting_equals_the_depth_of_a_sound_tree(tree):
    def html(children):
        return f'<div id="a > b" lang=en><br><p>1 < 2{"".join(map(html, children))}</DIV>'

    def depth(children):
        return 1 + max(map(depth, children), default=0)

    assert slim(arrow([f"<script>if (a<b) <i><i></script>{html(tree)}"])).facts["nesting"].tolist() == [depth(tree)]


MODEL = Extractor.load(SHIPPED)
