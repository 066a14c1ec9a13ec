import json
import random
from pathlib import Path

from support import command, rows

import corpusmill as cm

RECIPE = Path(__file__).parents[3] / "examples/stories/recipe.yaml"
WORDS = {
    "en": "the little rabbit went home with her friend and they played happily in garden before dinner because sun was warm",
    "ko": "작은 토끼가 친구와 함께 집으로 갔어요 그리고 마당에서 즐겁게 놀았어요 햇볕이 따뜻해서 모두 웃었답니다 저녁을 먹고",
}


def test_the_stories_example_lacks_only_tokens_and_a_review(server):
    def respond(call):
        if "seed" not in call.body:
            return f"Score: {2 + len(call.document) % 4}"
        words = WORDS["ko" if "동화" in call.prompt else "en"].split()
        return " ".join(random.Random(call.body["seed"] % 400).choices(words, k=60)) + ". kim@naver.com"

    server.respond = respond
    settings = {
        "rewrite.base_url": server.options()["base_url"],
        "judge.base_url": server.options("anthropic")["base_url"],
    }
    summary = cm.run(RECIPE, output="out", workers=1, settings=settings | {"tokenize": None})
    assert {row["reason"] for row in rows("out/audit/removed")} == {"rewritten", "exact_duplicate", "low_score"}
    assert set(summary.languages) == {"en", "ko"}
    checked = json.loads(command("check", "out", "--json", "--workers", 1).stdout)
    assert [item["item"] for item in checked["items"] if item["status"] != "passed"] == ["tokens", "review"]
