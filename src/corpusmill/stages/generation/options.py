"""Defines the options that choose an LLM and limit its cost."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from corpusmill.errors import RecipeError
from corpusmill.models import hub
from corpusmill.models.llm.endpoint import Endpoint, Price, Provider
from corpusmill.stages.base import Stage, limit

# The spending cap, the masking and the reading of replies depend on these fields of a request.
_OWN_FIELDS = {"model", "messages", "system", "max_tokens", "max_completion_tokens", "n", "best_of", "stream"}


class ModelOptions(Stage):
    model: str = Field(min_length=1, description="The model's name. For transformers, a hub name or a folder.")
    provider: Provider | None = Field(
        None, description="anthropic, openai (the default with base_url) or transformers."
    )
    base_url: str | None = Field(None, description="The address of your own server, such as http://localhost:8000/v1.")
    temperature: float | None = Field(
        None, ge=0, le=2, description="The sampling temperature. By default, a hosted API chooses it."
    )
    extra_body: dict[str, JsonValue] | None = Field(
        None, description="Extra fields for each request, such as {reasoning_effort: low}."
    )
    api_key_env: str | None = limit(
        None, "The environment variable that holds the API key, if it is not the provider's usual one."
    )
    concurrency: int = limit(8, "How many calls run at once, across all workers.", ge=1, le=1000)
    retries: int = limit(6, "How often a call is retried after a rate limit, a time-out or a server error.", ge=0)
    timeout: float = limit(300, "Seconds to wait for a reply.", gt=0, le=86400)
    max_dollars: float = limit(10, "The most that this stage spends in one run. 0 shows the estimate and stops.", ge=0)
    price: Price | None = limit(
        None, "Dollars per million tokens, as {input: 1, output: 5}. By default, the list price."
    )
    max_failed: float = limit(0.2, "The run stops if more than this share of the requests fail.", ge=0, le=1)

    @field_validator("base_url")
    @classmethod
    def _is_plain_url(cls, url: str | None) -> str | None:
        """Refuse a URL that is malformed or holds credentials, without repeating it."""
        parts = urlsplit(url or "")
        if url is not None and not (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
            raise ValueError("should look like http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError("is published in the manifest, so it takes no password or query. Use api_key_env")
        return url

    @field_validator("extra_body")
    @classmethod
    def _leaves_own_fields(cls, fields: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if taken := _OWN_FIELDS.intersection(fields or ()):
            raise ValueError(f"cannot set {min(taken)}, which the stage sets itself")
        return fields

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("should be the name of an environment variable, such as MY_KEY, and never the key itself")
        return name

    @field_validator("price", mode="before")
    @classmethod
    def _is_two_amounts(cls, price: Any) -> Any:
        named = isinstance(price, dict) and set(price) == set(Price._fields)
        amounts = [price[side] for side in Price._fields] if named else price
        is_pair = isinstance(amounts, list | tuple) and len(amounts) == 2
        if price is not None and not (is_pair and all(isinstance(n, int | float) and 0 <= n < 1e9 for n in amounts)):
            raise ValueError("should be dollars for a million tokens, as in {input: 1, output: 5}")
        return amounts

    @model_validator(mode="after")
    def _names_a_destination(self) -> "ModelOptions":
        if self.provider is None and self.base_url is None:
            raise RecipeError(
                f"{self.title} must say where text goes. Set provider to anthropic, openai or transformers, "
                "or give the base_url of an OpenAI-compatible server."
            )
        if self.provider == "transformers" and self.base_url:
            raise RecipeError(f"{self.title}: transformers runs the model here. For a server, leave provider out.")
        if self.provider == "transformers" and self.extra_body:
            raise RecipeError(f"{self.title}: extra_body is for a server, and transformers runs the model here.")
        return self

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        return hub.with_model_placed(folder, options) if options.get("provider") == "transformers" else options

    @property
    def endpoint(self) -> Endpoint:
        extra_body = json.dumps(self.extra_body, sort_keys=True) if self.extra_body else ""
        return Endpoint(self.provider or "openai", self.model, self.base_url, self.api_key_env, extra_body)

    @property
    def model_name(self) -> str:
        """Return the model's name for the corpus and the audit, where a path of this machine does not belong."""
        return Path(self.model).name if self.provider == "transformers" and Path(self.model).is_dir() else self.model

    def known_price(self) -> Price | None:
        return self.price or self.endpoint.list_price()

    def sampling_temperature(self, usual: float) -> float | None:
        """Return the temperature to send. An API gets only the user's, since its newest models refuse any."""
        return usual if self.temperature is None and self.endpoint.is_self_hosted else self.temperature

    def check(self) -> None:
        """Raise if no call could be made, or if its cost could not be kept under the cap."""
        self.endpoint.check()
        if self.known_price() is None:
            raise RecipeError(
                f'the price of "{self.model}" at {self.endpoint.host} is not known, and the spending cap needs it. '
                "Check the name, or give dollars for a million tokens, as in price: {input: 1, output: 5}."
            )

    def memory(self) -> int:
        return hub.memory(self.model) if self.provider == "transformers" else 0

    def models(self) -> dict[str, str]:
        return super().models() | (hub.model_hash(self.model) if self.provider == "transformers" else {})
