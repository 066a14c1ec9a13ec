import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Finished, cases, files, rows, texts_after, write

import corpusmill as cm


def secret(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


KEY_BODY = "\n".join([secret(64)] * 3)
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize("case", cases("pii_mask") + cases("pii_lookalikes"), ids=lambda case: case["id"])
def test_cases(case):
    assert texts_after([case["text"]], ["pii"]) == [case["expect"].get("text", case["text"])]


@pytest.mark.parametrize(
    ("before", "value", "after", "kind"),
    [
        ("번호는", "900101-5234561", "입니다", "FRN"),
        ("주민번호 ", "900101-1******", "", "RRN"),
        ("", "123-45-67891", "로", "BRN"),
        ("사업자등록번호 ", "1234567891", "", "BRN"),
        ("번호는 ", "M123A4567", "이다", "PASSPORT"),
        ("My passport number is ", "552901447", ".", "PASSPORT"),
        ("", "11-19-123456-01", "", "DRIVER_LICENSE"),
        ("면허 ", "서울 11-123456-01", "", "DRIVER_LICENSE"),
        ("To ", "DE89 3704 0044 0532 0130 00", " NOW", "IBAN"),
        ("", "GB82WEST12345698765432", ".", "IBAN"),
        ("", "123-45-6789", "", "SSN"),
        ("", "4111 1111 1111 1111", "", "CARD"),
        ("", "+44 20 7946 0958", ".", "PHONE"),
        ("", "+442079460958", "", "PHONE"),
        ("", "(212) 555-0142", "", "PHONE"),
        ("", "(02) 000-1234", "", "PHONE"),
        ("Phone: ", "467 3395", "", "PHONE"),
        ("from ", "93.184.216.34", ".", "IP"),
        ("at ", "2606:2800:220:1:248:1893:25c8:1946", "", "IP"),
        ("", "kim.a+b@mail.example.co.kr", ".Next", "EMAIL"),
        ("", "kim.data@mail.de", "(home)", "EMAIL"),
        ("id=", "AKIA" + secret(16, string.ascii_uppercase), "", "API_KEY"),
        ("토큰은", "ghp_" + secret(36), "입니다", "API_KEY"),
        ("", "sk-proj-" + secret(48), "", "API_KEY"),
        ('API_KEY = "', secret(32, "0123456789abcdef"), '"', "API_KEY"),
        ("postgres://app:", "hunter2", "@localhost/db", "API_KEY"),
        ("a\n", f"{BEGIN}\n{KEY_BODY}\n{END}", "\nb", "PRIVATE_KEY"),
        ("", f"{BEGIN}\n{KEY_BODY}", "", "PRIVATE_KEY"),
        ("국민은행 ", "123401-04-567890", "으로 보내 주세요", "BANK_ACCOUNT"),
        ("계좌번호: ", "010-9284-117203", "", "BANK_ACCOUNT"),
        ("신한 ", "110123456789", " 홍길동", "BANK_ACCOUNT"),
        ("", "3333-01-1234567", " (카카오뱅크)", "BANK_ACCOUNT"),
        ("국민은행 ", "02-000-1234", "", "PHONE"),
        ("My account number is ", "00123456", ".", "BANK_ACCOUNT"),
        ("주소는 ", "서울특별시 강남구 가상로 152, 101동 1203호 (역삼동)", "입니다.", "ADDRESS"),
        ("그는 ", "경기도 성남시 분당구 가상로12번길 3-4", "에 살고 있다.", "ADDRESS"),
        ("", "부산 해운대구 우동 1413-5", "", "ADDRESS"),
        ("택배는 ", "마포구 가상아파트 3동 204호", "로", "ADDRESS"),
        ("I live at ", "221B Example Street", " with a friend.", "ADDRESS"),
        ("Jo Doe\n", "1200 N. Maple Ave., Apt 4B\nSpringfield, IL 62704-1234", "\nThanks", "ADDRESS"),
        ("Go to ", "Flat 2, 14 Mill Road, Cambridge CB1 2AD", ".", "ADDRESS"),
        ("ship it to ", "42 maple street", " please", "ADDRESS"),
        ("Write: ", "P.O. Box 123, Reno, NV 89501", "", "ADDRESS"),
        ("In ", "Beispielstraße 12, 10115 Berlin", ".", "ADDRESS"),
        ("At ", "152 Gasang-ro, Gangnam-gu", ".", "ADDRESS"),
    ],
)
def test_each_kind(before, value, after, kind):
    result = cm.curate([before + value + after], ["pii"])
    assert result.kept["text"].to_pylist() == [f"{before}<{kind}>{after}"]
    assert result.summary.funnel["docs"][-1].found == {kind.lower(): 1}


@pytest.mark.parametrize(
    "text",
    [
        "Shr 1.25 vs 1.10 Net 1,234,567 vs 987,654", "+1.5 2.25 3.75 4.10", "1985 1986 1987 1988", "192.168.0.1",
        "https://a.example/status/4111111111111111", "token = settings.oauth2_access_token", "pi is 3.14159265358979",
        "(1950-2010)", "EC 2.7.11.1", "rows[2000::2]", "He met the cabinet at 10 Downing Street in 1940.", "a 5 minute drive",
        "The 2008 Wall Street crash", "청사는 서울특별시 종로구 세종대로 209에 위치한다.", "서울시 인구는 그대로 940만 명",
        "경기도 수원시 주도로 3월에 열립니다", "계좌에 12000000원이 있다", "신한은행 1599-8000", "계좌 개설일 2024-03-15",
        "current account 1234567 dlrs",
    ],
)  # fmt: skip
def test_figures_stay(text):
    assert texts_after([text], ["pii"]) == [text]


def test_neighbouring_numbers_and_chosen_kinds():
    text = "010-0000-1234,010-0000-5678 010-0000-9012/a@b.example"
    assert texts_after([text], ["pii"]) == ["<PHONE>,<PHONE> <PHONE>/<EMAIL>"]
    assert texts_after([text], [{"pii": {"kinds": ["email"]}}]) == [text.replace("a@b.example", "<EMAIL>")]


def test_an_address_beside_a_phone_number_goes_too():
    (text,) = texts_after(["Phone: 467 3395 203 Colorado St., Austin, TX 78701"], ["pii"])
    assert not any(map(str.isdigit, text)) and "Colorado" not in text
    assert texts_after([text, "<PHONE> 467 3395"], ["pii"]) == [text, "<PHONE> 467 3395"]


def test_names_over_a_whole_long_document():
    pytest.importorskip("transformers")
    filler = "The café by the river was closed, and the weather stayed cold. " * 40 + "\n" * 17_500
    text = f"Maria Gonzalez wrote to maria@a.example in Paris. {filler}Later, John O'Brien thanked her."
    documents = [{"text": text, "author": "Peter Schmidt"}, {"text": "김민수 씨는 오늘 아침에 서울로 떠났다고 합니다."}]
    result = cm.curate(documents, [{"pii": {"names": "dslim/bert-base-NER"}}])
    assert result.kept["text"].to_pylist() == [
        f"<NAME> wrote to <EMAIL> in Paris. {filler}Later, <NAME> thanked her.",
        documents[1]["text"],
    ]
    assert json.loads(result.kept["metadata"][0].as_py()) == {"author": "<NAME>"}
    assert result.summary.funnel["docs"][-1].found == {"name": 3, "email": 1, "names_not_covered": 1}


def test_a_model_that_finds_no_people_is_refused():
    pytest.importorskip("transformers")
    write("model/config.json", '{"id2label": {"0": "NEGATIVE"}}')
    write("model/model.safetensors", "")
    with pytest.raises(cm.RecipeError, match="no label for a person"):
        cm.curate(["t"], [{"pii": {"names": {"en": "model"}}}])


def test_url_and_metadata_are_masked_and_stay_json():
    metadata = {
        "to": ["x\na@b.example"],
        "phone": 2125550142,
        "c@d.example": {"n": 1},
        "e@f.example": 2,
        "size": 12345678,
    }
    (row,) = cm.curate(
        [{"text": "t", "url": "https://a.example/?to=a%40b.example", **metadata}], ["pii"]
    ).kept.to_pylist()
    assert row["url"] == "https://a.example/?to=<EMAIL>"
    assert json.loads(row["metadata"]) == {
        "to": ["x\n<EMAIL>"],
        "phone": "<PHONE>",
        "<EMAIL>": {"n": 1},
        "<EMAIL>_": 2,
        "size": 12345678,
    }


def test_the_audit_is_masked_whatever_the_recipe():
    Finished(
        write("a.jsonl", [{"text": "call 010-0000-1234", "url": "https://a.example/a@b.example"}]), ["gopher_quality"]
    )
    assert rows("out/audit/removed")[0]["url"] == "https://a.example/<EMAIL>"
    assert rows("out/audit/measures")[0]["sample"] == "call <PHONE>"
    assert b"0000-1234" not in b"".join(files("out/corpus").values())


@given(st.lists(st.text("0129-. @a+(한:", min_size=1, max_size=30).filter(str.strip), min_size=2, max_size=4))
def test_a_result_never_depends_on_the_neighbours(texts):
    assert texts_after(texts, ["pii"])[1:2] == texts_after(texts[1:2], ["pii"])


def test_long_runs_are_handled():
    texts = ["a" * 2_000_000 + "@", "1 " * 100_000, "1" * 1_000_000, "a." * 500_000 + "@x"]
    assert texts_after(texts, ["pii"]) == texts


def test_a_misspelt_language_would_leave_names_unmasked_and_is_refused():
    with pytest.raises(cm.RecipeError, match='unknown language "korean"'):
        cm.curate(["t"], [{"pii": {"names": {"korean": "model"}}}])


def test_addresses_that_run_together_are_both_masked():
    assert texts_after(["Write to desk@news.orgInformationinfo@news.orgTo send"], ["pii"]) == [
        "Write to <EMAIL><EMAIL>To send"
    ]
