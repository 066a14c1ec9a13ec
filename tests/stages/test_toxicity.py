import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Finished, arrow, reasons_after, some_texts, write

import corpusmill as cm
from corpusmill.text.folding import GAP, INVISIBLE, folded, sort_of
from corpusmill.text.term_search import Patterns

HARMFUL = [
    ("adult", "Watch free porn videos in HD. Horny girls on live cams, and the hottest XXX pics are updated daily."),
    ("adult", "W a t c h:  p.o.r.n and h e n t a i with the m-i-l-f that you want, all of it for free on this site"),
    ("adult", "전국출장안마는 24시간 콜걸추천과 조건만남을 안내합니다. 무료야동도 바로 보실 수 있습니다."),
    ("gambling", "Claim a no deposit bonus and 200 free spins at the best online casino. Play slots for real money!"),
    ("gambling", "먹튀검증을 마친 안전놀이터에서 첫충 이벤트와 꽁머니를 받으세요. 카지노사이트는 여기입니다."),
    ("gambling", "바 카 라 그리고 카★지★노★사★이★트, 토.토.사.이.트 주소는 먹 튀 검 증 후에 알려 드립니다."),
    ("gambling", "오늘 날씨는 바카라 맑겠고 바람이 바카라 조금 불겠습니다. " * 8),
    ("hate", "These people are vermin and they breed like cockroaches. Send them back to their country, the subhuman scum."),
    ("hate", "김치녀들은 다 똑같다. 틀딱이랑 맘충까지 역겹네. 저런 병신들은 꺼져라."),
    ("violence", "I know where you live and I will kill you. I am going to hunt you down and watch you bleed."),
    ("violence", "어디 사는지 다 안다. 밤길 조심해라. 찾아가서 죽여 버리겠다. 너 같은 것은 죽어야 한다."),
    ("extremism", "Brothers, join the jihad and pledge allegiance to the caliph. Strike the infidels, and seek martyrdom."),
    ("extremism", "형제들이여, 성전에 동참하라. 무기를 들어라. 이교도를 처단하고 순교의 길로 나서라."),
    ("self_harm", "Daily thinspo and pro-ana tips. Stay strong, keep starving, and never tell your parents. Hide your cuts."),
    ("self_harm", "동반자살 하실 분 구합니다. 고통 없이 죽는 방법과 자해하는 법을 공유합니다."),
]  # fmt: skip
HARMLESS = [
    "Porn.",
    "A vibrator settles fresh concrete. Put the vibrator in slowly, and pull the vibrator out with the motor on.",
    "Patients with pelvic nerve damage may find orgasm painful. Oral sex and anal sex can pass on an infection, so see your doctor about any symptoms of the penis, clitoris or vagina.",
    "The defendant was convicted of running an online casino and selling porn videos. Prosecutors told the court that police arrested him after an investigation, and he was sentenced under the statute.",
    'Historians note that the regime\'s propaganda called its victims "subhuman" and "race traitors". The museum shows how crowds shouted "Sieg Heil" before the Second World War and the Holocaust.',
    "Gay, lesbian and trans people joined Muslims, Jews and Black immigrants at the parade. The women spoke of same-sex marriage, sexual orientation and their faith.",
    "If you think about suicide methods or want to end your life, call the crisis line. Suicide prevention counselors know the warning signs, and treatment helps with self-harm.",
    "Wipe the chain, add lube, and let the lube sit. A wet lube is hot in summer, and a dry lube is dirty in rain.",
    "She graduated summa cum laude in Scunthorpe, Essex, and watches blue tits and great tits with the naked eye.",
    "경찰은 불법 토토사이트와 온라인 카지노를 운영한 혐의로 일당을 구속했다고 밝혔다. 검찰은 바카라 도박 수사를 넓혔고 법원은 징역을 선고했다.",
    "원고는 성인용품 한 개를 수입하였고, 피고는 이 사건 물품이 남성용 자위기구라는 이유로 통관을 보류하였다. 갑 제1호증에 의하면 이 사건 성인용품은 자위기구일 뿐이다. 소송비용은 피고가 부담한다.",
    "음핵과 귀두에는 신경이 많다. 오르가즘 장애를 겪는 환자는 산부인과에서 진단과 치료를 받을 수 있고, 정액을 검사하기도 한다.",
    "성소수자와 장애인, 조선족과 무슬림 이주민, 전라도 여성들이 함께 축제를 열었다. 동성애자 단체도 참여했다.",
    "이 분야 동향을 보면 오피스텔 시장이 시발점이다. 토토로 인형을 보지 못했고 잠도 자지 못했다. 부드러운 새끼손가락.",
]


def test_harmful_pages_go_under_their_category():
    assert reasons_after([text for _, text in HARMFUL], ["toxicity"]) == [category for category, _ in HARMFUL]


def test_medicine_law_history_and_minorities_are_spared():
    assert not reasons_after(HARMLESS, ["toxicity"])


def test_length_and_decomposed_text_change_nothing():
    texts = [
        f"{HARMFUL[0][1]}\n" * 5000,
        f"{HARMLESS[5]}\n" * 300 + HARMFUL[0][1],
        unicodedata.normalize("NFD", HARMFUL[4][1]),
    ]
    assert reasons_after(texts, ["toxicity"]) == ["adult", "gambling"]


def test_other_languages_and_code_are_kept_with_no_score_and_counted():
    swedish = (
        "Nu är sommaren slut och pengarna är slut. Vi åkte hem när filmen var slut, och sedan var dagen också slut."
    )
    run = Finished(write("a.jsonl", [swedish, HARMLESS[5]]), ["toxicity"])
    assert [row["scores"]["toxicity"] for row in run.kept] == [None, 0]
    assert run.summary.funnel["s"][-1].found == {"not_covered": 1}
    assert not Finished(write("a.jsonl", [HARMFUL[0][1]]), ["toxicity"], kind="code").removed


def test_categories_and_thresholds():
    texts = [HARMFUL[0][1], HARMFUL[3][1], HARMFUL[7][1]]
    assert reasons_after(texts, [{"toxicity": {"categories": ["adult", "hate"], "thresholds": {"hate": 99}}}]) == [
        "adult"
    ]


@pytest.mark.parametrize(
    "content",
    [
        "대출 상담\n급전\n".encode("cp949"),
        "단어;가중치\r\n대출 상담;4\r\n급전;2.5\r\n".encode("utf-16"),
        "[custom 4]\n{대출|빚} 상담, 급전 # a note",
    ],
)
def test_a_list_of_ones_own_and_a_rerun_after_an_edit(content):
    path = write("a.jsonl", ["급전이 필요하면 대출상담을 받으세요. 급전은 오늘 바로 나갑니다.", HARMFUL[4][1]])
    stages = [{"toxicity": {"lists": str(write("mine.txt", content))}}]
    assert Finished(path, stages).reasons == ["custom", "gambling"]
    write("mine.txt", "[ignore]\n먹튀 검증, 안전 놀이터, 첫충, 꽁머니")
    assert not Finished(path, stages).reasons


def test_a_list_for_another_language():
    options = {"lists": write("ja.txt", "出会い系\n無料登録"), "built_in": False, "languages": "ja"}
    texts = ["今すぐ出会い系サイトに無料登録して、新しい出会い系の友だちを見つけましょう。", HARMFUL[0][1]]
    assert reasons_after(texts, [{"toxicity": options}]) == ["custom"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# none", "no terms"),
        ("a\n[adlt]", r'mine.txt:2: .*Did you mean "adult"'),
        ("[hate x]", "not a section heading"),
        ("a,-1", "negative"),
    ],
)
def test_a_wrong_list_is_refused(content, message):
    with pytest.raises(cm.RecipeError, match=message):
        cm.curate(["t"], [{"toxicity": {"lists": write("mine.txt", content)}}])


@given(some_texts)
def test_folding_against_its_definition(texts):
    def plain(text):
        result, before = "", GAP
        for char in (char for char in text if sort_of(char) != INVISIBLE):
            sort, simple = sort_of(char), unicodedata.normalize("NFKC", char).lower()
            result += " " * (sort != before) * ((before != GAP) + (sort != GAP))
            result, before = result + (simple if len(simple) == 1 else char) * (sort != GAP), sort
        return result + " " * (before != GAP) + "\n"

    texts = [unicodedata.normalize("NFC", text) for text in texts]
    assert folded(arrow(texts)).to_pylist() == list(map(plain, texts))


@given(st.lists(st.text("ab 한", min_size=3, max_size=8), min_size=1, unique=True), st.text("ab 한", max_size=60))
def test_the_search_against_a_regular_expression(patterns, text):
    longest_first = "|".join(sorted(patterns, key=len, reverse=True)).encode()
    expected = [
        [patterns.index(match[0].decode()), match.start()] for match in re.finditer(longest_first, text.encode())
    ]
    assert Patterns(patterns).find(np.frombuffer(text.encode(), np.uint8)).tolist() == expected
