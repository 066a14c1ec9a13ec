import uuid

import pytest
from mock_llm import serving


@pytest.fixture(autouse=True)
def server(monkeypatch):
    for module in ("anthropic", "openai", "genai_prices"):
        pytest.importorskip(module)
    monkeypatch.setattr("corpusmill.models.llm.replies.IN_THIS_PROCESS", f"memory://{uuid.uuid4()}")
    with serving(monkeypatch) as running:
        yield running
