"""Calls Anthropic's API and OpenAI-compatible servers through their official clients."""

import importlib
import json
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from corpusmill.errors import CorpusmillError
from corpusmill.formats.throttling import seconds_to_wait
from corpusmill.models.llm.calls import RATE_LIMITED, UNREACHABLE, CallFailed, Reply, Request, quoted
from corpusmill.models.llm.endpoint import Endpoint

_HINTS = {
    401: "Check the key.",
    402: "Add credit to the account.",
    403: "Check what the key may use.",
    404: "Check model and base_url, which for an OpenAI-compatible server usually ends in /v1.",
    405: "Check base_url and provider.",
}
_SECONDS_TO_CONNECT = 10
_OUT_OF_CREDIT = ("insufficient_quota", "credit balance is too low")
_FINISH_REASONS = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", ""), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("refusal", "content_filter", "safety", "recitation", "sensitive"), "refusal"),
}
_PROTOCOL_HEADERS = {
    "host", "accept", "accept-encoding", "content-type", "content-length", "user-agent", "anthropic-version",
}  # fmt: skip


class RemoteModel:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint, self._key = endpoint, endpoint.key()
        self._sdk: Any = importlib.import_module(endpoint.provider)
        self._extra_body, self._takes_seed = json.loads(endpoint.extra_body or "{}"), True
        hooks = {"request": [] if endpoint.is_official else [self._strip_headers]}
        self._client = (self._sdk.Anthropic if endpoint.provider == "anthropic" else self._sdk.OpenAI)(
            base_url=endpoint.url,
            api_key=self._key or "none",
            timeout=self._sdk.Timeout(timeout, connect=min(timeout, _SECONDS_TO_CONNECT)),
            # Its own retries would hold back one thread only, and hide their cost from the cap.
            max_retries=0,
            http_client=self._sdk.DefaultHttpxClient(follow_redirects=False, event_hooks=hooks),
        )

    def _strip_headers(self, request: Any) -> None:
        """Remove what the SDKs take from the environment for their own provider, such as the organization's id."""
        for name in set(request.headers) - _PROTOCOL_HEADERS:
            del request.headers[name]
        if self._endpoint.provider == "anthropic":
            request.headers["x-api-key"] = self._key or "none"
        else:
            request.headers["authorization"] = f"Bearer {self._key or 'none'}"

    def close(self) -> None:
        self._client.close()

    def call(self, request: Request) -> Reply:
        request = request if self._takes_seed else replace(request, seed=None)
        try:
            send = self._to_anthropic if self._endpoint.provider == "anthropic" else self._to_openai
            text, finish_reason, input_tokens, output_tokens, extra_tokens = send(request)
            finish_reason = (finish_reason or "").lower().partition(":")[0]  # Gemini adds a cause after a colon
            return Reply(
                _well_formed(text),
                _FINISH_REASONS.get(finish_reason, _well_formed(finish_reason)),
                int(input_tokens or request.likely_tokens()),
                int(output_tokens + extra_tokens or request.max_tokens),
                extra_tokens=int(extra_tokens),
            )
        except self._sdk.APIConnectionError as error:
            if isinstance(error, self._sdk.APITimeoutError) and type(error.__cause__).__name__ != "ConnectTimeout":
                raise CallFailed("timed out", may_pass=True, may_be_billed=True) from None
            raise CallFailed(UNREACHABLE, self._without_key(error.__cause__ or error), may_pass=True) from None
        except self._sdk.APIStatusError as error:
            message = self._without_key(f"{error.status_code} {error.response.text}")
            if error.status_code in (400, 422) and request.seed is not None and "seed" in message:
                self._takes_seed = False  # Gemini and Mistral refuse the field
                return self.call(request)
            raise self._failure(error.status_code, message, error.response.headers) from None
        except (self._sdk.APIError, AttributeError, LookupError, TypeError, ValueError):
            # The clients check nothing of a response with the status 200.
            raise CallFailed("not a chat response", may_pass=True, may_be_billed=True) from None

    def _to_anthropic(self, request: Request) -> tuple[str, str, int, int, int]:
        response = self._client.messages.create(
            model=self._endpoint.model,
            max_tokens=request.max_tokens,
            messages=request.messages()[-1:],
            # The SDK has no argument for the temperature, which the newest models no longer take.
            extra_body=_given(temperature=request.temperature) | self._extra_body,
            **_given(system=request.system or None),
        )
        text = "".join(block.text for block in response.content if block.type == "text")
        return text, response.stop_reason, response.usage.input_tokens, response.usage.output_tokens or 0, 0

    def _to_openai(self, request: Request) -> tuple[str, str, int, int, int]:
        # OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
        is_openais = self._endpoint.is_official or self._endpoint.host.endswith(".azure.com")
        response = self._client.chat.completions.create(
            model=self._endpoint.model,
            messages=request.messages(),
            **{"max_completion_tokens" if is_openais else "max_tokens": request.max_tokens},
            **_given(temperature=request.temperature, seed=request.seed),
            extra_body=self._extra_body,
        )
        choice = response.choices[0]
        reason = "refusal" if choice.message.refusal else choice.finish_reason
        return choice.message.content or "", reason, *_billed_tokens(response.usage)

    def _failure(self, status: int, message: str, headers: Mapping[str, str]) -> Exception:
        if any(sign in message for sign in _OUT_OF_CREDIT):
            status = 402
        if status in _HINTS or status < 400:
            hint = _HINTS.get(status, "Redirects are not followed, so set base_url to the final address.")
            return CorpusmillError(f"{self._endpoint.url} answered: {quoted(message).rstrip('.')}. {hint}")
        if status in (408, 409, 429) or status >= 500:
            cause = RATE_LIMITED if status == 429 else "server error"
            return CallFailed(cause, message, may_pass=True, wait=seconds_to_wait(headers))
        return CallFailed("rejected", message)

    def _without_key(self, message: object) -> str:
        """Return the message without the API key, which some servers repeat in their errors."""
        text = str(message).replace(self._key, "<API_KEY>") if self._key else str(message)
        return _well_formed(text)


def _well_formed(text: str) -> str:
    """Return the text without lone surrogates, which JSON can encode."""
    return text.encode(errors="replace").decode()


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _billed_tokens(usage: Any) -> tuple[int, int, int]:
    """Return the tokens of the prompt, of the completion, and of any reasoning that is billed on top of it.

    OpenAI counts reasoning as part of the completion. Gemini and xAI leave it out of that, and add it to the total.
    """
    prompt, completion, total = (getattr(usage, f"{name}_tokens", 0) or 0 for name in ("prompt", "completion", "total"))
    reasoning = getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", 0) or 0
    return prompt, completion, max(total - prompt - completion, reasoning if reasoning > completion else 0)
