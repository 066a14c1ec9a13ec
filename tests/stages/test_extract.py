import json

import pyarrow as pa
import pytest
from demo_crawl import article, page
from support import command, reasons_after, texts_after, write

import corpusmill as cm

BODIES = [
    article(0),
    article(0, "ko"),
    "村里的图书馆去年春天在旧仓库里开馆了。起初来的人很少，后来居民们陆续把家里的书搬了过来。" * 3,
    "ห้องสมุดของหมู่บ้านเปิดเมื่อฤดูใบไม้ผลิที่แล้วในโกดังเก่า ตอนแรกมีคนมาน้อยแต่ต่อมาชาวบ้านนำหนังสือมาเพิ่ม" * 3,
    "Сельская библиотека открылась прошлой весной в старом амбаре, и жители принесли туда свои книги." * 3,
]


@pytest.mark.parametrize("body", BODIES, ids=["en", "ko", "zh", "th", "ru"])
def test_one_layout_gives_the_body_in_any_language_every_time(body):
    assert texts_after([page(body).decode()] * 3, ["extract"]) == [body] * 3


def test_html_in_a_binary_field():
    table = pa.table({"html": [page(BODIES[1], "euc-kr")]})
    assert texts_after(table, ["extract"], text_field="html") == [BODIES[1]]


def test_plain_text_and_code_pass_through():
    plain = ["Use the <p> tag  for a paragraph.</p>", "<영화> 리뷰\n\n\n좋았다", "<script src=x>"]
    assert texts_after(plain, ["extract"]) == plain
    assert texts_after(["<p>one</p>"], ["extract"], kind="code") == ["<p>one</p>"]
    assert texts_after(["a <b>bold</b> word"], [{"extract": {"html": "always"}}]) == ["a bold word"]


def whole(html):
    return texts_after([html], [{"extract": {"html": "always", "recall": 1}}])[0]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h1>Head</h1><p>One <b>two</b>\n &lt; three<br>four<br><br>five", "# Head\n\nOne two < three\nfour\n\nfive"),
        ("<ul><li>a<ol><li>b<li>c</ol><li><p>d</ul>", "- a\n  1. b\n  2. c\n- d"),
        ("<table><tr><th>A<th>B<th>C<tr><td>1<td><td>3</table>", "| A | B | C |\n| --- | --- | --- |\n| 1 |  | 3 |"),
        ("<pre><code>def f():\n    <b>return</b> 1\n</code></pre>", "```\ndef f():\n    return 1\n```"),
        ("<pre><div>a</div><div>  b</div></pre>", "```\na\n  b\n```"),
        ('<p>So <script type="math/tex">a<b</script>.', "So $a<b$."),
        ('<p><span style="display: none"><math alttext="x^2"><mi>x</mi></math></span><img class="mwe-math" alt="x^2">', "$x^2$"),
        ('<p><math display="block"><mi>y</mi><annotation encoding="application/x-tex">\\sqrt y</annotation></math><span aria-hidden="true">√y</span>', "$$\\sqrt y$$"),
        ("<p>a<!-- <p>no --><style>p{}</style><svg><text>no</text></svg><select><option>no</select>b", "ab"),
    ],
)  # fmt: skip
def test_structure_is_kept(html, text):
    assert whole(html) == text


def test_the_title_goes_to_the_metadata_unless_the_record_has_one():
    html = page(BODIES[0]).decode().replace("The Example Post</title>", "Fish &amp;\n chips</title>")
    kept = cm.curate([{"text": html}, {"text": html, "title": "own"}], ["extract"]).kept
    assert kept["metadata"].to_pylist() == ['{"title":"Fish & chips"}', '{"title":"own"}']


def test_forum_posts_are_content():
    posts = [article(seed, paragraphs=1) for seed in range(5)]
    thread = "".join(
        f'<div class="post"><a href="/u">user{k}</a><div class="post-body"><p>{post}</p></div></div>'
        for k, post in enumerate(posts)
    )
    (text,) = texts_after([page("@").decode().replace("<article><p>@</p></article>", thread)], ["extract"])
    assert all(post in text for post in posts) and "Weather" not in text


def test_recall_runs_from_the_body_to_the_whole_page():
    found = [texts_after([page(BODIES[0]).decode()], [{"extract": {"recall": recall}}])[0] for recall in (0, 0.5, 1)]
    assert 0 < len(found[0]) <= len(found[1]) < len(found[2]) and "Weather" in found[2]


def test_a_page_with_text_never_comes_back_empty():
    pages = [
        '<html><nav><a href="/">Home</a></nav>',
        "<html><div hidden>tucked away</div>",
        "<html><footer>© me</footer>",
    ]
    assert texts_after(pages, ["extract"]) == ["Home", "tucked away", "© me"]


def test_trafilatura_as_the_method():
    assert texts_after([page(BODIES[0]).decode()], [{"extract": {"method": "trafilatura"}}]) == [BODIES[0]]


def test_hostile_pages_cost_only_themselves():
    pages = [
        "<html>" + "<div>" * 200_000 + "deep",
        "<html>" + "<span><div></span>" * 50_000 + "deep",
        "<html>" + "<p>x" * 600_000,
        "<html><script>only()</script>",
        "<html><p " + " ".join(f"a{k}=1" for k in range(100_000)) + ">attributes",
        '<html><p class="' + "a-b " * 1_000_000 + '">class',
        "<html><table><tr><td colspan=9007199254740991>cell</td></tr></table>",
        "<html><p>" + " " * 5_000_000 + "spaces",
        "<html><p>" + "".join(f"<b id=n{k}x>" for k in range(1000)) + "</p>" + "<p> </p>" * 50_000 + "reopened",
    ]
    assert reasons_after(pages, ["extract"]) == ["nested_too_deep", "nested_too_deep", "too_many_tags", "empty"]
    assert texts_after(pages, ["extract"]) == ["attributes", "class", "cell", "spaces", "reopened"]


def test_training_on_ones_own_pages():
    def record(seed):
        ours, theirs = article(seed, paragraphs=1), article(seed + 100, paragraphs=3)
        html = f'<html><body><div class="wanted"><p>{ours}</p></div><article><p>{theirs}</p></article></body></html>'
        return {"html": html, "text": ours, "url": f"https://site{seed}.example/"}

    write("pages.jsonl", [*map(record, range(60)), {"html": page(BODIES[0]).decode()}])
    done = command("train", "extractor", "pages.jsonl", "-o", "own.npz", "--folds", "2", "--json")
    assert json.loads(done.stdout) == {
        "with_gold": 60,
        "taught": 1,
        "left_out": 0,
        "held_out_f1": pytest.approx(1, abs=0.05),
    }
    assert texts_after([record(70)["html"]], [{"extract": {"model": "own.npz"}}]) == [record(70)["text"]]
    with pytest.raises(cm.RecipeError, match="is no extractor"):
        cm.curate(["a"], [{"extract": {"model": "pages.jsonl"}}])
    with pytest.raises(cm.RecipeError, match="only 1 of 1 pages"):  # one path, not in a list
        cm.train.extractor(str(write("one.jsonl", [record(0)])), "own.npz")


def test_misread_punctuation_reaches_normalize():
    pages = [f"<html><p>{text}</p></html>" for text in ("He lived 1880\x961887.", "The Earthâ\x80\x99s seas.")]
    kept = cm.curate(pages, ["extract", "normalize"]).kept["text"].to_pylist()
    assert kept == ["He lived 1880–1887.", "The Earth’s seas."]
