"""How `extract` writes each construct of a page, and what it keeps around the main text."""

import json

import pytest
from demo_crawl import article, page
from support import reasons_after, texts_after

LINES = ["def f(x):", "    y = x", "    return y"]
LISTING = "```\n" + "\n".join(LINES) + "\n```"
SPACED = [line.replace("    ", "&nbsp;" * 4) for line in LINES]


def whole(html, **options):
    (text,) = texts_after([html], [{"extract": {"html": "always", "recall": 1, **options}}])
    return text


def each_line(form, lines=LINES):
    return "".join(form.format(n=number, line=line) for number, line in enumerate(lines, 1))


def in_article(html):
    """Return the main text of a page that has the markup between two paragraphs."""
    body = f"<article><p>{article(0, paragraphs=1)}</p>{html}<p>{article(1, paragraphs=1)}</p></article>"
    return texts_after([page("@").decode().replace("<article><p>@</p></article>", body)], ["extract"])[0]


HEADINGS_AND_LISTS = [
    ('<h2>One<br>two <a href="#one">¶</a></h2><h6><div>Six</div></h6>', "## One two\n\n###### Six"),
    ("<h1>Never closed<p>a<p>b<p>c", "# Never closed\n\na\n\nb\n\nc"),
    ('<ol start="9"><li>a<li>b<ul><li>c</ul><li value=20>d<li>e</ol>', "9. a\n10. b\n    - c\n20. d\n21. e"),
    ("<ol><li><p>a</li><ul><li>b</li><ol><li>c</ol></ul><li>d</ol>", "1. a\n   - b\n     1. c\n2. d"),
    ("<ul><ul><ul><li>only indented</ul></ul></ul>", "- only indented"),
    ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
    ("<ol><li><h3>Step</h3>Do it</ol>", "### 1. Step\n\nDo it"),
]
INLINE = [
    ("3 × 10<sup>-8</sup> m, H<sub>2</sub>O, v<sub>max</sub>", "3 × 10⁻⁸ m, H₂O, v_{max}"),
    ("e<sup>x<sup>2</sup></sup> and 2<sup>n </sup>ways", "e^{x²} and 2ⁿ ways"),
    ('10<span style="vertical-align: super">5</span> 개', "10⁵ 개"),
    ("the 21<sup>st</sup>, Acme<sup>®</sup>, so<sup>[who?]</sup>", "the 21st, Acme®, so[who?]"),
    ('in 1887<sup><a href="#n">2</a></sup>, 1888<a href="notes.html#n"><sup>3</sup></a>', "in 1887[2], 1888[3]"),
    ('in 1887<a href="#n2">2</a> on page <a href="#p">4</a>', "in 1887[2] on page 4"),
    ('in 1887<a epub:type="noteref" href="n.xhtml">*</a>', "in 1887[*]"),
    ('5 <a href="/units#area">km<sup>2</sup></a>, 10<sup><a href="/googol">100</a></sup>', "5 km², 10¹⁰⁰"),
    ("커널<sub>kernel</sub>은 <sub>Ends in May.</sub>", "커널(kernel)은 Ends in May."),
    ("costs <del>900</del><ins>700</ins>", "costs ~~900~~ 700"),
    ('an <a href="/">archive<span class="sr-only">opens a tab</span></a>.', "an archive."),
    ('<span class="blind">작성자</span>홍길동', "작성자 홍길동"),
    ('1<span class="sr-only">+</span>1⁄2', "1+1⁄2"),
    ('losing <span class="pagenum"><a id="p13"></a>[Pg 13]</span> sto<span role="doc-pagebreak">xiv</span>nes', "losing stones"),
    ('<span class="date">7 May 2025</span><span class="length">11 min</span>', "7 May 2025 11 min"),
    ('<span class="run">20</span><span class="run">25</span> <b>i</b>Phone', "2025 iPhone"),
]  # fmt: skip
CODE = [
    each_line('<span class="line"><span class="ln">{n}</span><span>{line}\n</span></span>').join(("<pre>", "</pre>")),
    each_line("<span>{n}</span>{line}\n").join(("<pre><code>", "</code></pre>")),
    each_line("\n<div><div><div>{n}</div></div><div>{line}</div></div>").join(("<pre><button>Copy</button>", "</pre>")),
    each_line("<tr><td>{n}</td><td>{line}</td></tr>\n").join(("<pre><table>", "</table></pre>")),
    each_line('<span class="line"><i>{line}</i></span>').join(("<pre><code>", "</code></pre>")),
    each_line("{line}\n").join(("<pre><div><div>python</div><button>Copy</button></div><div><code>", "</code></pre>")),
    each_line("<code>{line}</code>").join(("<pre>", "</pre>")),
    each_line("<li>{line}</li>").join(("<pre><ol>", "</ol></pre>")),
    f"<table><tr><td><pre>1\n2\n3</pre><td><pre>{each_line('{line}<br>')}</pre></table>",
    f"<table><tr><td class=gutter>{each_line('<div>{n}</div>')}<td class=code>{each_line('<div>{line}</div>', SPACED)}",
    each_line("{line}\r\n").join(('<div style="white-space: pre">', "</div>")),
    each_line('<div style="white-space:pre">{line}</div>'),
    each_line("{line}<br />\n", SPACED).join(("<p><code>", "</code></p>")),
    each_line("\n      {line}<br />").replace(" = ", " =\n  ").join(("<p><code>", "</code></p>")),
    each_line("{line}<br>", SPACED).join(('<div class="code">', "</div>")),
    each_line('\n  <div class="cm-line">{line}</div>').join(('<div class="cm-content">', "</div>")),
]
OTHER_CODE = [
    ('<div class="language-Python"><pre>x</pre></div>', "```python\nx\n```"),
    ("<pre><code>```\nx\n```</code></pre>", "````\n```\nx\n```\n````"),
    ("<pre><code><span>1</span> + 1\n<span>2</span> + 2</code></pre>", "```\n1 + 1\n2 + 2\n```"),
    ("<table><tr><td><pre>1</pre><td><pre>make</pre></table>", "```\nmake\n```"),
    ("<pre>1\n2\n3</pre>", "```\n1\n2\n3\n```"),
    ("<pre>Dear all,\nthe hall is booked for Friday.</pre>", "Dear all,\nthe hall is booked for Friday."),
    ("<p><code>make all</code><ul><li><code>make</code></ul>", "```\nmake all\n```\n\n- make"),
    ("<p>Run <code>make\nall</code> now", "Run make all now"),
    ('<div class="code"><p>Use this<br>coupon</p></div>', "Use this\ncoupon"),
]
TABLES = [
    (
        "<table><tr><th>Year<th colspan=2>Cost<th>By<tr><td rowspan=2>2019<td>1<td>2<td>a|b<tr><td>3<td>4<td>c</table>",
        "| Year | Cost |  | By |\n| --- | --- | --- | --- |\n| 2019 | 1 | 2 | a\\|b |\n| 2019 | 3 | 4 | c |",
    ),
    (
        "<table><tr><th>Day<th><th>Shifts<tr><td>Mon<td><img><td><p>Two:<ul><li>early<li>10<sup>2</sup></ul></table>",
        "| Day | Shifts |\n| --- | --- |\n| Mon | Two: early; 10² |",
    ),
    (
        "<table><tr><td>Menu<td><h1>Title</h1><table><tr><td>a<td>b<tr><td>c<td>d</table></table>",
        "Menu\n\n# Title\n\n| a | b |\n| --- | --- |\n| c | d |",
    ),
    ('<table><tr><td><math alttext="a=b" display="block"></math><td>(1)</table>', "$$a=b$$ (1)"),
]
MATHS = [
    ("<math><mfrac><mn>3</mn><mn>4</mn></mfrac><mi>&alpha;</mi><mi>w</mi></math>", r"$\frac{3}{4}\alpha w$"),
    ("<math><msubsup><mo>∫</mo><mn>0</mn><mi>∞</mi></msubsup><mi>sin</mi><mi>ℝ</mi></math>", r"$\int_{0}^{\infty}\sin\mathbb{R}$"),
    ("<math><msup><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></msup></math>", "${a+b}^{2}$"),
    ("<math><mroot><mover><mi>x</mi><mo>^</mo></mover><mn>3</mn></mroot></math>", r"$\sqrt[3]{\hat{x}}$"),
    ("<m:math><m:mfenced><m:mi>a</m:mi><m:mi>b</m:mi></m:mfenced></m:math>", "$(a,b)$"),
    ("<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>", "${}_{6}^{14}C$"),
    (
        "<math><mo>[</mo><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable><mo>]</mo></math>",
        r"$\begin{bmatrix} 1 & 2 \end{bmatrix}$",
    ),
    ("<math><apply><divide/><cn>1</cn><cn>2</cn></apply></math>", "<math><apply><divide/><cn>1</cn><cn>2</cn></apply></math>"),
    ('<img src="https://latex.codecogs.com/png.latex?%5Cdpi{99}a+b%5E2&space;c">', "$a+b^2 c$"),
    ('<img src="https://s0.wp.com/latex.php?latex=a+%2B+b&amp;bg=fff" alt="formula">', "$a + b$"),
    (r'<img src="e1.png" alt="\sqrt{x}">, <img class="math" alt="x+1">', r"$\sqrt{x}$, $x+1$"),
    (r'a<img src="/math/logo.png" alt="Our logo"><img alt="C:\Users\me">', "a"),
    (r'<span data-tex="\frac12"><img src="half.svg"></span> <span data-formula="=A1*2">42</span>', r"$\frac12$ 42"),
    (
        '<span class="MathJax_Preview">x2</span><span class="MathJax"><nobr><span>x</span>2</nobr></span>'
        '<script type="math/tex">x^2 % squared\n+1</script>',
        "$x^2 +1$",
    ),
    (
        '<span class="katex-display"><span class="katex"><math><annotation encoding="application/x-tex">a&lt;b'
        '</annotation></math><span class="katex-html">a&lt;b</span></span></span>',
        "$$a<b$$",
    ),
    (
        '<mjx-container><mjx-math><mjx-msubsup><mjx-mi><mjx-c class="mjx-c1D465"></mjx-c></mjx-mi><mjx-script><mjx-mn>'
        '<mjx-c class="mjx-c32"></mjx-c></mjx-mn><mjx-mn><mjx-c class="mjx-c31"></mjx-c></mjx-mn></mjx-script>'
        "</mjx-msubsup></mjx-math></mjx-container>",
        "$x_{1}^{2}$",
    ),
    (
        '<mjx-container><svg><g data-mml-node="math"><g data-mml-node="munderover"><g data-mml-node="mo">'
        '<use data-c="2211"></use></g><g data-mml-node="mn" transform="translate(9,477.1)"><use data-c="39"></use></g>'
        '<g data-mml-node="mn" transform="translate(9,-285)"><use data-c="31"></use></g></g></g></svg></mjx-container>',
        r"$\sum_{1}^{9}$",
    ),
    ('<span class="mjx-math" aria-label="x_1"><span class="mjx-mi" aria-hidden="true">x1</span></span>', "$x_1$"),
    (r"""<div class="latex-rendered" data-attrs='{"persistentExpression":"\\pi r"}'></div>""", r"$\pi r$"),
    ('<img data-mathml="«math»«msqrt»«mn»2«/mn»«/msqrt»«/math»" alt="square root of 2">', r"$\sqrt{2}$"),
    ('<img class="tex" alt="a"><img class="tex" alt="b">', "$a$ $b$"),
    ("<math><mi>k</mi>\n</math>heads, <math><mi>n</mi></math>th", "$k$ heads, $n$th"),
    (r'<span class="math inline">x</span> <span class="math display">\[y\]</span>', "$x$ $$y$$"),
    (r'<div class="mathjax">So <span class="math">\(x\)</span> it is</div>', "So $x$ it is"),
    (r"\(\frac12\), [latex]y[/latex] and \(not maths\)", r"$\frac12$, $y$ and \(not maths\)"),
    (r'<script src="mathjax.js"></script>\( x \) \[a\\[2pt]b\]<pre><code>\(x\)</code></pre>', "$x$ $$a\\\\[2pt]b$$\n\n```\n\\(x\\)\n```"),
    (r'<script src="mathjax.js"></script>Type <code>\(x\)</code>', r"Type \(x\)"),
]  # fmt: skip


@pytest.mark.parametrize(("html", "text"), [*HEADINGS_AND_LISTS, *INLINE, *OTHER_CODE, *TABLES, *MATHS])
def test_a_construct_says_what_its_author_wrote(html, text):
    assert whole(html) == text


@pytest.mark.parametrize("html", CODE)
def test_code_keeps_its_lines_and_loses_their_numbers(html):
    assert whole(html) == LISTING


def test_the_plain_layout_has_no_marks_of_its_own_and_no_false_text():
    html = (
        "<h1>Head</h1><p>10<sup>8</sup> for <s>9</s>7<table><tr><th>A<th>B<th>C<tr><td>1<td><td>3</table>"
        '<ol><li>a<ul><li>b</ul></ol><pre class="language-c">x</pre>'
    )
    assert whole(html, layout="plain") == "Head\n\n10⁸ for 7\n\nA | B | C\n1 | | 3\n\n1. a\n  - b\n\n```\nx\n```"


@pytest.mark.parametrize(("layout", "heading"), [("markdown", "\n\n## Method\n\n"), ("plain", "\n\nMethod\n\n")])
def test_trafilatura_follows_the_layout(layout, heading):
    body = f"{article(0)}</p><h2>Method</h2><p>{article(1)} It is 10<sup>8</sup> times <math><mi>π</mi></math>."
    html = page("@").decode().replace("@", body)
    (text,) = texts_after([html], [{"extract": {"method": "trafilatura", "layout": layout}}])
    assert heading in text and text.endswith(r"It is 10⁸ times $\pi$.") and "Weather" not in text


def test_code_and_tables_within_the_text_are_kept_but_not_their_buttons():
    rows = "".join(f'<tr><td>{k}<td><div>{k}.5 metres</div><div><a href="/{k}">Buy</a></div>' for k in range(4))
    text = in_article(
        f'<div class="widget share"><pre>{{}}</pre></div><div class="sidebar"><table>{rows}</table></div>'
    )
    assert "```\n{}\n```" in text and "| 2 | 2.5 metres |\n| 3 | 3.5 metres |" in text


def test_a_table_keeps_its_header_and_a_section_its_heading():
    rows = "".join(f"<tr><td>{k}<td>{article(k, paragraphs=1)[:200]}" for k in range(4))
    text = in_article(
        f'<table><thead class="nav menu"><tr><th>No<th>Note<tbody>{rows}</table><h3 class="share">Next</h3>'
    )
    assert "| No | Note |\n| --- | --- |\n| 0 |" in text and "\n\n### Next\n\n" in text


def test_a_shadow_root_is_shown_and_another_template_is_not():
    assert whole('<x-a><template shadowrootmode="open"><p>seen</template></x-a><template><p>no</template>') == "seen"


def test_the_body_in_json_ld_stands_in_only_for_a_page_that_does_not_show_it():
    def with_body(shown, body, **stated):
        data = json.dumps({"@graph": [{"@type": "Article", "articleBody": body, **stated}]})
        return f'<html><script type="application/ld+json">{data}</script><body>{shown}</body></html>'

    body = article(0)
    pages = [
        with_body("Loading", body),
        with_body("Loading", f"<h2>Head</h2><p>{article(0, paragraphs=1) * 3}</p>"),
        with_body("".join(f"<p>{part}" for part in body.split("\n\n")), body.replace("\n", "") * 3),
        with_body("Subscribe", body, isAccessibleForFree="False"),
        with_body("Loading", body).replace("{", "[", 1),
    ]
    expected = [body, f"## Head\n\n{article(0, paragraphs=1) * 3}", body, "Subscribe", "Loading"]
    assert texts_after(pages, ["extract"]) == expected


def test_a_feed_or_a_pdf_is_not_a_page():
    item = "<item><description><![CDATA[<p>Teaser</p>]]></description></item>"
    others = [f'<?xml version="1.0"?>\n<!-- c --><rss version="2.0">{item}</rss>', "<feed>a</feed>", "%PDF-1.4 a"]
    xhtml = '<?xml version="1.0"?><html><p>About &lt;rss&gt; <feed></p></html>'
    assert reasons_after([*others, xhtml], [{"extract": {"html": "always"}}]) == ["not_a_page"] * 3


def test_hostile_constructs_neither_stall_nor_swell():
    pages = [
        "<table><tr>" + "<td>a" * 5000 + "<tr><td>b<td>c" * 5000,
        "<table>" + "<tr><td rowspan=0 colspan=999>word<td>b" * 5000,
        "<p>" + "<sup>a" * 1400,
        "<math>" + "<msqrt>" * 1000 + "<mi>a</mi></math>",
        '<span class="katex">' * 1000 + "a " * 100_000 + "</span>" * 1000,
        '<div><span data-tex="a"></div></span>b' * 60_000,
        '<p><script type="math/tex">\n' + "a%" * 200_000 + "</script>",
        "<p><code>a\nb" * 1400,
        "<p>\\(\\frac" * 50_000,
        "<pre>" + "<i>1</i>\n" * 50_000,
    ]
    texts = texts_after(pages, [{"extract": {"html": "always", "recall": 1}}])
    assert len(texts) == len(pages)
    assert all(len(text) < 4 * len(html) for text, html in zip(texts, pages, strict=True))
