import pytest
from support import files, rows, write

import corpusmill as cm


@pytest.mark.parametrize(
    "request_", [{"ids": ["gone"]}, {"ids": ["gone/rewrite-1"]}, {"phrases": ["Zanzibar"]}], ids=str
)
def test_a_retelling_goes_with_its_document(server, request_):
    server.respond = lambda call: f"Again: {call.document.replace('Zanzibar', 'an island')}"
    write(
        "a.jsonl", [{"id": "gone", "text": "Zanzibar has a quokka."}, {"id": "kept", "text": "The harbour is quiet."}]
    )
    stages = [{"rewrite": server.options("openai")}] * 2

    def run(*more):
        cm.run(cm.Recipe(sources={"s": "a.jsonl"}, stages=[*stages, *more]), output="out")
        return [name for name, content in files("out").items() if b"quokka" in content]

    assert any(name.startswith("state/") for name in run())
    asked = len(server.calls)
    assert run({"erase": request_}) == []
    assert len(server.calls) == asked
    assert [row["id"].partition("/")[0] for row in rows("out/corpus/data/train")] == ["kept"] * 4
