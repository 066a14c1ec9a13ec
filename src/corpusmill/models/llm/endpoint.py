"""Says where a model is served, which key it gets, and what it charges."""

import ipaddress
import os
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from corpusmill.errors import RecipeError, require_extra
from corpusmill.models import hub
from corpusmill.models.llm.families import family

Provider = Literal["anthropic", "openai", "transformers"]

_OFFICIAL = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_ONLY_SOLD = ("claude", "gpt", "gemini")  # a private server that offers these is a gateway to a paid API
_REASONS_BEYOND_MAX_TOKENS = (".aliyuncs.com", ".siliconflow.com", ".siliconflow.cn")  # hosts; Grok does so anywhere
_GEMINI_OUTPUT_LIMIT, _LONGEST_CONTEXT = 65_536, 2_000_000  # tokens
_SAMPLE_TOKENS = 1000  # prices rise for very long prompts, so they are looked up for an ordinary one


class Price(NamedTuple):
    """A price is in dollars for a million tokens."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


FREE = Price(0, 0)


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    model: str
    base_url: str | None = None
    key_variable: str | None = None
    extra_body: str = ""  # further fields of each request, as JSON

    @property
    def url(self) -> str:
        return (self.base_url or _OFFICIAL[self.provider]).rstrip("/")

    @property
    def host(self) -> str:
        return "localhost" if self.provider == "transformers" else urlsplit(self.url).hostname or ""

    @property
    def is_official(self) -> bool:
        return self.provider in _OFFICIAL and self.url == _OFFICIAL[self.provider]

    @property
    def is_own(self) -> bool:
        """Return whether the model is on this machine or on a private network."""
        try:
            return not ipaddress.ip_address(self.host).is_global
        except ValueError:
            return "." not in self.host or self.host.endswith((".local", ".internal"))

    @property
    def is_self_hosted(self) -> bool:
        return self.is_own and (self.provider == "transformers" or family(self.model) not in _ONLY_SOLD)

    def identity(self) -> tuple[str, ...]:
        """Return what a reply depends on besides the request. Servers may give one name to different models."""
        if self.provider == "transformers":
            return self.provider, hub.model_hash(self.model)[self.model]
        return self.provider, self.url, self.model, *filter(None, [self.extra_body])

    def check(self) -> None:
        """Raise if no call could be made."""
        if self.provider == "transformers":
            hub.folder(self.model)
            return
        require_extra(self.provider, "llm")
        redirecting = f"{self.provider.upper()}_BASE_URL"
        if not self.base_url and os.environ.get(redirecting, self.url).rstrip("/") not in (self.url, ""):
            raise RecipeError(f"{redirecting} is set, but only the recipe may name a server. Put it in base_url.")
        self.key()

    def key(self) -> str:
        """Return the API key. The provider's usual variable is used only for the provider and for localhost."""
        usual = f"{self.provider.upper()}_API_KEY"
        variable = self.key_variable or (usual if self.is_official or self._is_loopback() else None)
        key = os.environ.get(variable, "").strip() if variable else ""
        if not (key.isascii() and key.isprintable()):
            raise RecipeError(f"{variable} has characters that are invalid in an API key. Set it again.")
        if key or (self.is_own and not self.key_variable):
            return key
        if variable:
            raise RecipeError(f"{self.host} needs a key. Put it in the environment variable {variable}.")
        raise RecipeError(f"{self.host} needs a key. Set api_key_env to the name of the variable that holds it.")

    def list_price(self) -> Price | None:
        """Return the price in the table that genai-prices ships, or None. Nothing is fetched."""
        if self.is_self_hosted:
            return FREE
        if not (found := self._in_price_table()):
            return None
        return Price(*(float(dollars) * 1e6 / _SAMPLE_TOKENS for dollars in (found.input_price, found.output_price)))

    def most_reasoning_tokens(self) -> int:
        """Return the most reasoning that one call can be billed for beyond `max_tokens`, or 0 if none is documented."""
        if self.provider == "transformers" or "non-reasoning" in self.model:
            return 0
        if family(self.model) == "gemini":
            return _GEMINI_OUTPUT_LIMIT
        if family(self.model) == "grok" or self.host.endswith(_REASONS_BEYOND_MAX_TOKENS):
            return ((found := self._in_price_table()) and found.model.context_window) or _LONGEST_CONTEXT
        return 0

    def _in_price_table(self) -> Any:
        require_extra("genai_prices", "llm")
        from genai_prices import Usage, calc_price

        usage = Usage(input_tokens=_SAMPLE_TOKENS, output_tokens=_SAMPLE_TOKENS)
        try:
            return calc_price(usage, self.model, provider_api_url=None if self.is_own else self.url)
        except LookupError:
            return None

    def _is_loopback(self) -> bool:
        return self.host in ("localhost", "127.0.0.1", "::1")
