"""Personal data in the forms that people write it, and what only looks like it. The rows are model-labelled."""

import json
import re

import pytest
from support import arrow

import corpusmill as cm
from corpusmill.text.masking import mask_json, masked

# Each ⟦KIND value⟧ must become <KIND>, and all else must stay.
MARKED = re.compile(r"⟦([A-Z_]+) ([^⟧]*)⟧")
WIDE = [
    "전화 ⟦PHONE ０１０－００００－１２３４⟧로", "⟦PHONE ０１０　００００　１２３４⟧", "ＴＥＬ：⟦PHONE ０３ー００００ー１２３４⟧",
    "（⟦EMAIL ｋｉｍ＠ｍａｉｌ．ｅｘａｍｐｌｅ⟧），ＡＢＣ", "⟦RRN ９００１０１－１２３４５６７⟧", "１．⟦PHONE 010-0000-1234⟧",
    "⟦CARD ４１１１ １１１１ １１１１ １１１１⟧", "여권 ⟦PASSPORT Ｍ１２３４５６７８⟧", "⟦PHONE +٩٧١ ٥٠ ٠٠٠ ١٢٣٤⟧",
    "①⟦PHONE 010-0000-1234⟧", "⟦RRN 900101ㅡ1234567⟧", "⟦PHONE 𝟎𝟏𝟎-𝟎𝟎𝟎𝟎-𝟏𝟐𝟑𝟒⟧",
]  # fmt: skip
ENCODED = [
    "&lt;⟦EMAIL name&#64;host.example⟧&gt;", "⟦EMAIL &#x6b;im&amp;#64;host&period;example⟧ &amp; co",
    "call ⟦PHONE 010&nbsp;0000&nbsp;1234⟧&nbsp;now", "\u200b⟦PHONE 010-\u200b0000-12\u200d34⟧\u200b!",
    "⟦EMAIL ki\xadm@ho\u2060st.example⟧", "⟦PHONE 010\u20090000\u202f1234⟧", "?q=a%20⟦EMAIL j%C3%BCrgen%2540host.example⟧&b",
    "?tel=⟦PHONE %2B44%2020%207946%200958⟧", '"\\u003c⟦EMAIL a\\u0040b.example⟧"', "⟦EMAIL jo\\_ann@b.example⟧",
    "<b>⟦EMAIL kim</b>.lee<wbr>@<!-- -->host.example⟧</p>", '<i>⟦PHONE 010</i>-<span class="x">0000</span>-1234⟧',
    '<tr><td class="label">Tel</td>\n  <td class="value wide">⟦PHONE 467 3395⟧</td>', "**⟦PHONE 010**-0000-1234⟧",
    '<a href="mailto:⟦EMAIL a@b.example⟧">⟦EMAIL a@b.example⟧</a>', "db://app:⟦API_KEY p%40ss%2Fw⟧@localhost/a",
    "<b>⟦PHONE 010-0000-1234⟧</b><b>⟦PHONE 010-0000-5678⟧</b>",
]  # fmt: skip
EMAILS = [
    "an ⟦EMAIL erika.weiß@hafen.example⟧ oder ⟦EMAIL post@fähre.example⟧.", "⟦EMAIL jose\u0301@correo.example⟧",
    "на ⟦EMAIL иван@пример.рф⟧.", "메일 ⟦EMAIL 홍길동@회사.한국⟧으로", "문의는⟦EMAIL hong@mail.example⟧로",
    "⟦EMAIL 홍길동77@mail.example⟧", "⟦EMAIL o'brien@mail.example⟧", "'⟦EMAIL a@b.example⟧'",
    "⟦EMAIL jo [at] mail [dot] example⟧", "⟦EMAIL jo(AT)mail(DOT)co(DOT)uk⟧", "⟦EMAIL jo { at } mail.example⟧",
    "⟦EMAIL jo[@]mail[.]example⟧", "⟦EMAIL jo @ mail (dot) com⟧", "Write to ⟦EMAIL jo dot doe at mail dot com⟧ today",
    "⟦EMAIL jo AT mail DOT org⟧", "⟦EMAIL jo_at_mail_dot_org⟧", "⟦EMAIL jo.doe at gmail.com⟧", "⟦EMAIL jo<at>mail.example⟧",
    "tips to ⟦EMAIL jo@ news.org⟧.", "E-mail: ⟦EMAIL jo @ news.org⟧", "⟦EMAIL jo@gmail. com⟧", "⟦EMAIL jo@naver,com⟧",
    "⟦EMAIL hong골뱅이naver.com⟧으로", "⟦EMAIL hong 골뱅이 naver 닷 com⟧", "⟦EMAIL hong 골뱅이 네이버 닷컴⟧으로",
    "⟦EMAIL hong(골뱅이)daum점net⟧", "⟦EMAIL hong@네이버닷컴⟧", "⟦EMAIL hong골뱅이지메일⟧ 입니다", "⟦EMAIL hong@naver닷com⟧",
    "Email us at ⟦EMAIL jo (at) mail.org⟧", "⟦EMAIL hong 앳 naver 닷 com⟧", "results at www (dot) site (dot) com",
    "⟦EMAIL {ann, bo.li}@cs.example⟧", "⟦EMAIL \\{ann,bo\\}@cs.example⟧", '"Hi\\n⟦EMAIL ann@b.example⟧"',
]  # fmt: skip
PHONES = [
    "⟦PHONE 공일공-일이삼사-오육칠팔⟧로", "⟦PHONE 공일공 일이삼사 오육칠팔⟧이에요", "⟦PHONE 영일영일이삼사오육칠팔⟧",
    "⟦PHONE 공1공 12삼4 오678⟧", "⟦PHONE 010-일이삼사-5678⟧", "⟦PHONE 공일공 하나둘셋넷 다섯여섯일곱여덟⟧입니다",
    "⟦PHONE 공이 삼사오 육칠팔구⟧", "⟦PHONE 공일공에 일이삼사에 오육칠팔⟧", "⟦PHONE O1O-l234-56O8⟧", "문의 ⟦PHONE olo.0000.19Io⟧ 로",
    "⟦PHONE 010-12O4-5678⟧", "⟦PHONE ㅇ1ㅇ-0000-1234⟧", "⟦PHONE 010ㅡ0000ㅡ4729⟧ 또는 ⟦PHONE 010·0000·3816⟧으로",
    "⟦PHONE 010/0000/1234⟧", "⟦PHONE 010★0000★1234⟧", "번호 ⟦PHONE 0 1 0 2 3 4 5 6 7 8 9⟧", "⟦PHONE ⓪①⓪-②③④⑤-⑥⑦⑧⑨⟧",
    "전화 ⟦PHONE 020001234⟧영업시간", "<i>⟦PHONE +44 20 7946 0958⟧</i><i>⟦EMAIL jo@b.example⟧</i>",
    "⟦PHONE 010-000-1234⟧이고", "팩스 (⟦PHONE 02-000-0000⟧) 로", "Tel. ⟦PHONE 089 / 000 12 34⟧",
]  # fmt: skip
LABELLED = [
    "주민번호 ⟦RRN 920745-1123498⟧", "His address: ⟦ADDRESS 450 Præstevænget 15⟧, he said", "IP address: 12 Bytes",
    "Tel: ⟦PHONE 467 3395⟧ or ⟦PHONE 467 3396⟧.", "Tel: ⟦PHONE 467 3395⟧ (home), ⟦PHONE 020 7946 0958⟧ / ⟦PHONE 4673397⟧",
    "전화 ⟦PHONE 02-000-1234⟧ 또는 ⟦PHONE 000-1235⟧로", "电话:⟦PHONE 85580001⟧、⟦PHONE 85580002⟧ ⟦PHONE 85580003⟧",
    "Phone:\n- ⟦PHONE 467 3395⟧\n- ⟦PHONE 467 3396⟧", "Phone:\n1. ⟦PHONE 467 3395⟧\n2. ⟦PHONE 467 3396⟧",
    "Tel: ⟦PHONE 467 3395⟧, 2024-03-15", "전화 ⟦PHONE 02-000-1234⟧, 1500000원", "전화 ⟦PHONE 02-000-1234⟧ 또는 1588-0000",
    "전화 1588-0000 또는 ⟦PHONE 467-3395⟧",
    "Passport numbers ⟦PASSPORT 552901447⟧ and ⟦PASSPORT 552901448⟧", "| Tel | ⟦PHONE 467 3395⟧ |",
    "| Mobile                    | ⟦PHONE 467 3395⟧ |", "| Address | ⟦ADDRESS 42 Maple Street⟧ |",
    "| Name | Phone | Sales |\n| --- | --- | --- |\n| Jo | ⟦PHONE 467 3395⟧ | 1234567 |\n| Al | ⟦PHONE 4673396⟧ | 7654321 |",
    "운전면허번호: ⟦DRIVER_LICENSE 1119 1234 5601⟧", "면허번호 ⟦DRIVER_LICENSE 11/19/123456/01⟧", "면허 ⟦DRIVER_LICENSE 서울 1112-3456-01⟧",
    "Driver's license: ⟦DRIVER_LICENSE F255-921-50-094-0⟧.", "driver's license number is ⟦DRIVER_LICENSE D123 4567 8901⟧",
    "Driving licence ⟦DRIVER_LICENSE MORGA753116SM9IJ⟧", "DL# ⟦DRIVER_LICENSE 12 345 678⟧", "면허번호 ⟦DRIVER_LICENSE 11.19.1234.5601⟧",
]  # fmt: skip
LOOK_ALIKES = [
    "Server: Demo/1.3.9.4", "node: 4.2.4\nv8: 4.5.103.35",
    "Follow us @nytimes.com", "Available @ example.org", "learn more at example dot org",
    "the dot com boom at its peak", "I have an account at gmail.com", "He studied at mit.edu", "y = a @ b.to(c)", "z = q1 @ k.mm",
    "골뱅이 무침과 닷넷 프레임워크", "을지로 골뱅이 맛집 점심", "영일만 일이 삼사일 걸린다", "공일이삼사오육칠팔구", "0 1 0 1 1 0 0 1 0 1 1",
    "2016/02/123/4567", "기간 01/02/2020 12:30", "２０２４－０３－１５", "５０％ &amp; 100%25 <b>1</b>", "created_at_gte.to",
    "표 | 0 | 1 | 0 | 2 | 1 | 0 | 3 | 0 | 1 | 4 | 2 |", "비트 0100 → 1000 : 1 → 2 → 4", "행렬 3 0 1 0 2 3 4 5 6 7 8 9 1",
    "/headphones?variant=44796678864953", "new-iPhone-model-11059143",
    "운전면허 2019-2020 통계", "면허 수수료 1500000원", "Apache License 2.0, 2004", "| Year | Sales |\n| --- | --- |\n| 1990 | 1234567 |",
]  # fmt: skip


def after_masking(text):
    return masked(arrow([text]))[0].as_py()


@pytest.mark.parametrize("row", WIDE + ENCODED + EMAILS + PHONES + LABELLED + LOOK_ALIKES)
def test_the_value_is_masked_and_all_else_stays(row):
    expected = MARKED.sub(r"<\1>", row)
    assert after_masking(MARKED.sub(r"\2", row)) == expected
    assert after_masking(expected) == expected


def test_a_value_is_found_at_any_offset_in_a_long_text():
    for row in WIDE + ENCODED + EMAILS + PHONES + LABELLED:
        rows = [f"{'word ' * 30}{'x' * size}\n\n{row}\n\n{'word ' * 30}" for size in range(0, 32)]
        found = masked(arrow([MARKED.sub(r"\2", each) for each in rows])).to_pylist()
        assert found == [MARKED.sub(r"<\1>", each) for each in rows]


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("phone", 2125550142.0, "<PHONE>"),
        ("phone", "2125550142.0", "<PHONE>"),
        ("mobile", 1000001234.0, "<PHONE>"),
        ("customerTel", 2125550142, "<PHONE>"),
        ("tel_no", [2125550142.0, None], ["<PHONE>", None]),
        ("x", 9001011234567.0, "<RRN>"),
        ("주민번호", 101013234567.0, "<RRN>"),
        ("x", 4111111111111111.0, "<CARD>"),
        ("x", "공일공-일이삼사-오육칠팔", "<PHONE>"),
        ("x", "ａ＠ｂ．ｅｘａｍｐｌｅ", "<EMAIL>"),
        ("size", 2125550142.0, 2125550142.0),
        ("phone_score", 0.2125550142, 0.2125550142),
        ("created", 1700000000123.0, 1700000000123.0),
    ],
)
def test_metadata(key, value, expected):
    (row,) = cm.curate([{"text": "t", key: value}], ["pii"]).kept.to_pylist()
    assert json.loads(row["metadata"]) == {key: expected}


def test_thousands_of_masked_keys_keep_their_values_and_stay_short():
    before = json.dumps({f"user{k}@mail.example": k for k in range(5000)})
    after = mask_json(arrow([before])).edits[0].as_py()
    assert list(json.loads(after).values()) == list(range(5000))
    assert "@" not in after and len(after) < len(before)
