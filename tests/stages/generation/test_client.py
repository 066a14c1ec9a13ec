"""Money, retries and stored replies."""

import json
import logging
import shutil
import stat
import subprocess
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pyarrow.compute as pc
import pytest
from mock_llm import KEY, Raw, Say
from support import COMMAND, Finished, eventually, files, write

import corpusmill as cm
from corpusmill.errors import CorpusmillError, RecipeError
from corpusmill.models.llm.endpoint import Endpoint
from corpusmill.models.llm.replies import forget_replies

TEXTS = [f"text {n:02} " + "word " * 40 for n in range(40)]
both_providers = pytest.mark.parametrize("provider", ["anthropic", "openai"])


def judged(server, texts=TEXTS, **options):
    return Finished(write("a.jsonl", texts), [{"judge": server.options(**options)}])


def stored():
    return sorted(Path("out/state").rglob("*.json"))


def in_turn(*responses):
    waiting = iter(responses)
    return lambda call: next(waiting)


def test_nothing_is_paid_for_twice(server, small_shards):
    judged(server, TEXTS * 2)
    corpus = files("out/corpus")
    shutil.rmtree("out/work")
    judged(server, TEXTS * 2)
    assert files("out/corpus") == corpus
    assert not judged(server, min_score=5, concurrency=2, timeout=9, retries=0, max_dollars=0, name="other").kept
    assert server.documents() == TEXTS
    judged(server, [*TEXTS, "new"])
    assert server.documents() == ["new", *TEXTS]
    for change in ({"model": "other"}, {"rubric": "stories"}, {"temperature": 1}):
        server.calls.clear()
        judged(server, ["new"], **change)
        assert len(server.calls) == 1


def test_curate_remembers_replies(server):
    assert [len(cm.curate(["a"], [{"judge": server.options(min_score=n)}]).kept) for n in (3, 5)] == [1, 0]
    assert len(server.calls) == 1


def test_a_killed_run_repeats_no_finished_call(server):
    released = threading.Event()
    server.respond = lambda call: "Score: 4" if call.document in TEXTS[:25] or released.wait(100) else ""
    write("a.jsonl", TEXTS)
    write("r.yaml", json.dumps({"sources": {"s": "a.jsonl"}, "stages": [{"judge": server.options(concurrency=4)}]}))
    with subprocess.Popen([*COMMAND, "run", "r.yaml", "-o", "out", "--workers", "1"]) as process:
        eventually(lambda: len(server.calls) == 25 + 4 or process.poll() is not None)
        process.kill()
    server.calls.clear()
    released.set()
    assert len(judged(server).kept) == 40 and server.documents() == TEXTS[25:]


def test_concurrency_is_bounded_and_used(server, small_shards):
    server.respond = lambda call: time.sleep(0.05) or "Score: 4"
    judged(server, concurrency=3)
    assert server.busiest == 3


def test_a_slow_call_holds_no_other_shard_back_and_is_shared(server, small_shards):
    def respond(call):
        if call.document == "slow":
            eventually(lambda: TEXTS[20] in server.documents())
        return "Score: 4"

    server.respond = respond
    judged(server, ["slow", *TEXTS[:10], "slow", *TEXTS[10:]])
    assert server.documents() == ["slow", *TEXTS]
    assert sorted(len(json.loads(path.read_bytes())["askers"]) for path in stored()) == [1] * 40 + [2]


@both_providers
@pytest.mark.parametrize("header", ["retry-after", "retry-after-ms", "date"])
def test_a_rate_limit_holds_every_thread_back(server, provider, header):
    limited = threading.Event()

    def respond(call):
        if call is not server.calls[0]:
            return limited.wait(100) and (time.sleep(0.15) or "Score: 4")
        date = {"retry-after": formatdate(time.time() + 1.4, usegmt=True)}
        limited.set()
        return Raw(429, headers=date if header == "date" else {header: "400" if header.endswith("ms") else "0.4"})

    server.respond = respond
    assert len(judged(server, TEXTS[:4], provider=provider, concurrency=2).kept) == 4
    assert len(server.calls) == 5 and server.calls[2].time - server.calls[0].time >= 0.39


def test_a_request_that_keeps_losing_its_turn_is_not_given_up(server):
    def respond(call):
        others = sum(earlier.document != "unlucky" for earlier in server.calls)
        if call.document != "unlucky":
            return "Score: 4"
        eventually(lambda: sum(later.document != "unlucky" for later in server.calls) >= min(others + 2, 40))
        return Raw(429, headers={"retry-after-ms": "1"}) if others < 20 else "Score: 4"

    server.respond = respond
    assert not judged(server, ["unlucky", *TEXTS], concurrency=2, retries=0).removed


@both_providers
def test_passing_faults_are_retried(server, provider):
    faults = [Raw(500), Raw(529), Raw(429, headers={"retry-after": "soon"}), Raw(200, "<html>"), Raw(200, "{}")]
    server.respond = in_turn(*faults, "Score: 4 \ud800")
    assert len(judged(server, ["a"], provider=provider).kept) == 1


@both_providers
def test_failures_are_unscored_and_tried_again(server, provider):
    done = threading.Event()
    faults = {
        "slow": lambda: done.wait(100) and "",
        "refused": lambda: Say(None, "refusal"),
        "nonsense": lambda: "Write to kim@naver.com",
        "long": lambda: Raw(400, json.dumps({"error": {"message": f"too long for {KEY}"}})),
        "busy": lambda: Raw(503),
    }
    server.respond = lambda call: faults.get(call.document, lambda: "Score: 4")()
    run = judged(server, [*TEXTS, *faults], provider=provider, timeout=1, retries=1)
    done.set()
    assert run.reasons == ["unscored"] * 5 and len(run.kept) == 40
    causes = ["timed out", "refused", "no score", "rejected", "server error"]
    assert [row["detail"].partition(":")[0] for row in run.removed] == causes
    assert run.summary.reports["judge"]["unscored"] == dict.fromkeys(causes, 1)
    assert "<EMAIL>" in run.removed[2]["detail"] and "<API_KEY>" in run.removed[3]["detail"]

    server.calls.clear()
    server.respond = lambda call: "Score: 4"
    assert len(judged(server, [*TEXTS, *faults], provider=provider).kept) == 45
    assert server.documents() == sorted(faults)


def test_many_failures_stop_the_run_early(server):
    texts = [f"text {n}" for n in range(300)]
    server.respond = lambda call: time.sleep(0.005) or "banana"
    with pytest.raises(CorpusmillError, match=r"10 of 10 requests failed.*no score: banana"):
        judged(server, texts, concurrency=2)
    assert len(server.calls) < 100 and not Path("out/corpus").exists()
    assert judged(server, TEXTS[:12], max_failed=1).reasons == ["unscored"] * 12


def test_a_server_that_goes_down_midway_stops_the_run(server):
    texts = [f"text {n}" for n in range(300)]
    server.respond = lambda call: "Score: 4" if len(server.calls) <= 100 else Raw(503)
    with pytest.raises(CorpusmillError, match=r"10 of 110 requests failed.*server error"):
        judged(server, texts, concurrency=1, retries=1)


def test_a_rerun_of_only_the_failures_does_not_stop(server):
    texts = [f"text {n}" for n in range(60)] + [f"bad {n}" for n in range(11)]
    server.respond = lambda call: Say(None, "refusal") if "bad" in call.document else "Score: 4"
    assert [len(judged(server, texts).removed) for _ in range(2)] == [11, 11]


@both_providers
@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Raw(401, json.dumps({"error": {"message": f"bad key {KEY}"}})), "bad key <API_KEY>.*Check the key"),
        (Raw(404), "Check model and base_url"),
        (Raw(429, '{"error": {"code": "insufficient_quota"}}'), "Add credit"),
        (Raw(429, headers={"retry-after": "7200"}), "wait of 7,200 s"),
        (Raw(307, headers={"location": "/elsewhere"}), "Redirects are not followed"),
    ],
)
def test_faults_that_no_retry_mends_stop_at_once(server, provider, response, message):
    server.respond = lambda call: response
    with pytest.raises(CorpusmillError, match=message):
        judged(server, ["a"], provider=provider)
    assert len(server.calls) == 1


def test_a_server_that_is_gone_is_named(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(CorpusmillError, match=f"{server.server_port}/v1 does not answer"):
        judged(server)


def test_the_estimate_comes_before_any_call(server, small_shards, caplog):
    with pytest.raises(CorpusmillError, match=r"would make 40 calls .* 4,800 out, for about \$4.80.*made none"):
        judged(server, price={"input": 0, "output": 1000}, max_dollars=4.7)
    assert not server.calls
    judged(server, TEXTS[:30], model="claude-haiku-4-5", provider="anthropic")
    with caplog.at_level(logging.INFO, "corpusmill"):
        judged(server, model="claude-haiku-4-5", provider="anthropic")
    assert "10 calls" in caplog.text and "30 more are stored or repeated" in caplog.text
    assert f"spent ${10 * (100 * 1 + 10 * 5) / 1e6:.4f}" in caplog.text


def test_calls_under_way_cannot_pass_the_cap_together(server, small_shards):
    server.respond = lambda call: time.sleep(0.01) or Say("Score: 4", tokens=(1, 1000))  # a dollar each
    options = {"price": {"input": 0, "output": 1000}, "max_tokens": 1000, "concurrency": 16}
    with pytest.raises(CorpusmillError, match=r"spent \$13.00.*cap of \$13.50"):
        judged(server, max_dollars=13.5, **options)
    assert len(server.calls) == len(stored()) == 13
    assert len(judged(server, max_dollars=27, **options).kept) == 40 and server.documents() == TEXTS


def test_stored_replies_are_private_checked_and_versioned(server):
    judged(server, TEXTS[:2])
    assert not any(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for path in [Path("out/state"), *stored()])
    stored()[0].write_bytes(b'{"reply": {"te\xff')
    assert len(judged(server, TEXTS[:2]).kept) == 2 and len(server.calls) == 3
    stored()[0].write_text('{"format_version": 2}')
    with pytest.raises(CorpusmillError, match="has format 2"):
        judged(server, TEXTS[:2])


def test_replies_are_forgotten_by_any_asker_or_by_their_text(server):
    server.respond = lambda call: f"About {call.document}.\nScore: 4"
    judged(server, [{"text": text, "id": text} for text in ("cats", "dogs", "owls")])
    judged(server, [{"text": "cats", "url": "https://later.example/"}])
    half_written = write(f"{stored()[0]}.1.partial", '{"reply": {"text": "About')
    for column, value in (("url", "later"), ("text", "dogs")):
        assert (
            forget_replies("out/state", lambda t, c=column, v=value: pc.match_substring(t[c], v).fill_null(False)) == 1
        )
    assert [b"owls" in path.read_bytes() for path in stored()] == [True] and not half_written.exists()


def test_keys_and_text_go_only_where_the_recipe_says(server, monkeypatch):
    """No client is made here."""
    assert Endpoint("openai", "m", "http://10.0.0.1/v1").key() == ""
    with pytest.raises(RecipeError, match="Set api_key_env"):
        Endpoint("openai", "m", "https://llm.example/v1").check()
    monkeypatch.setenv("OPENAI_BASE_URL", server.options()["base_url"])
    with pytest.raises(RecipeError, match="OPENAI_BASE_URL is set"):
        Endpoint("openai", "gpt-5").check()


@pytest.mark.parametrize("concurrency", [1, 40])
def test_reasoning_that_is_billed_on_top_stays_under_the_cap(server, concurrency):
    def respond(call):
        billed.append((100 + 10 * (10 + (reasoning := 2000 + 997 * int(call.document[5:7]) % 4000))) / 1e6)
        return Say("Score: 4", reasoning=reasoning)

    billed, server.respond = [], respond
    with pytest.raises(CorpusmillError, match="could pass the cap"):
        judged(server, price={"input": 1, "output": 10}, max_dollars=0.5, concurrency=concurrency)
    assert 0.25 < sum(billed) <= 0.5


@pytest.mark.parametrize(("model", "longest"), [("gemini-2.5-pro", 65_536), ("grok-4", 256_000)])
@pytest.mark.parametrize("cap", [0.5, 7])
def test_the_cap_holds_even_if_a_call_reasons_up_to_the_models_limit(server, model, longest, cap):
    def respond(call):
        billed.append(10 * (reasoning := longest if cap < 1 or len(billed) > 2 else 10) / 1e6)
        return Say("Score: 4", reasoning=reasoning)

    billed, server.respond = [], respond
    with pytest.raises(CorpusmillError, match="could pass the cap"):
        judged(server, model=model, price={"input": 1, "output": 10}, max_dollars=cap, concurrency=40)
    assert cap - 10 * longest / 1e6 - 0.1 < sum(billed) <= cap


@pytest.mark.parametrize("finish", ["error", "abort", "insufficient_system_resource"])
def test_a_reply_that_the_server_broke_off_is_not_used(server, finish):
    server.respond = in_turn(Say("Score: 1", finish), "Score: 4")
    assert len(judged(server, ["a"]).kept) == 1 and len(stored()) == 1


def test_a_server_that_refuses_seeds_is_sent_none(server):
    refusal = Raw(400, json.dumps([{"error": {"message": 'Unknown name "seed": Cannot find field.'}}]))
    server.respond = lambda call: refusal if "seed" in call.body else "A new text."
    assert len(cm.curate(["a"], [{"rewrite": server.options(copies=3, concurrency=1)}]).kept) == 4
    assert ["seed" in call.body for call in server.calls] == [True, False, False, False]


@both_providers
def test_further_fields_are_sent_and_tell_replies_apart(server, provider):
    for effort in ("low", "high", "low"):
        judged(server, ["a"], provider=provider, extra_body={"reasoning_effort": effort})
    assert [call.body["reasoning_effort"] for call in server.calls] == ["low", "high"]
    with pytest.raises(RecipeError, match="cannot set n"):
        cm.curate(["a"], [{"judge": server.options(extra_body={"n": 9})}])


@pytest.mark.parametrize("text", [None, "<think>The page is about"])
def test_a_reply_that_is_all_thinking_is_paid_for_once(server, text):
    server.respond = lambda call: Say(text, "length")
    assert not judged(server, ["a"]).kept and len(server.calls) == 1


@both_providers
def test_headers_for_the_provider_reach_no_other_server(server, provider, monkeypatch):
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "X-Team: hunter2\nAuthorization: Bearer hunter2")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "hunter2")
    judged(server, ["a"], provider=provider)
    assert KEY in str(server.calls[0].headers) and "hunter2" not in str(server.calls[0].headers)
