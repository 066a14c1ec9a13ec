import pyarrow as pa
import pytest
from demo_crawl import article, page
from support import reasons_after, texts_after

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


def test_hostile_pages_cost_only_themselves():
    pages = [
        "<html>" + "<div>" * 200_000 + "deep",
        "<html><p " + " ".join(f"a{k}=1" for k in range(100_000)) + ">x",
        "<html><script>only()</script>",
        "<html><table><tr><td colspan=9007199254740991>cell</td></tr></table>",
        "<html><p>" + " " * 5_000_000 + "spaces",
    ]
    assert reasons_after(pages, ["extract"]) == ["nested_too_deep", "too_many_attributes", "empty"]
    assert texts_after(pages, ["extract"]) == ["cell", "spaces"]
