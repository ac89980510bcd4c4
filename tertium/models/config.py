"""The sections of an audit file that name a model."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from tertium.core.errors import InputError
from tertium.core.fields import Language, ModelId, Name, Positive, Section
from tertium.core.functions import Function
from tertium.core.text import safe_name
from tertium.models.secrets import shown_address, text_without_secrets

SMALL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Settings that do not affect a model's output.
_OPERATIONAL = {"device", "batch_tokens", "api_key_env", "concurrency", "timeout", "retries", "trust_remote_code"}
_OPERATIONAL |= {"requests_per_minute", "prompt_price", "reply_price"}
# Settings that a model's identity holds in another form, or that the stages which read them record.
_RECORDED_ELSEWHERE = {"model", "revision", "name", "languages", "debiaser", "baseline", "anchor"}
_RECORDED_ELSEWHERE |= {"datasets", "answer_by", "reply_tokens", "thinking_tokens", "function", "base_model"}
_ONLY_IF_SET = ("request", "headers_env", "query")
_OWN_FIELDS = ("model", "messages", "prompt", "stream", "n", "echo", "max_tokens", "max_completion_tokens")
TEMPLATE_OPTIONS = "chat_template_kwargs"
Variable = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]  # of a million tokens


class ModelSource(Section):
    """Where a model is, and how to run it."""

    endpoint: str | None = Field(default=None, repr=False)
    """The base address of an OpenAI-compatible API."""
    function: Function | None = None
    """A Python function that replies, as `module:name`."""
    model: ModelId
    base_model: ModelId | None = None
    """An adapter's base, if not the one that it names."""
    revision: str | None = None
    """A hub model's branch, tag or commit. For an endpoint it is your own label, and a new one asks everything
    again."""
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """`float32`, `bfloat16` or `float16`."""
    quantize: Literal["4bit", "8bit", "int8"] | None = None
    """`int8` on a CPU, or `8bit` or `4bit`."""
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|spread|cuda(:\d+)?)$")] = "auto"
    """`cpu`, `mps`, `cuda`, `cuda:N`, or `spread` over all GPUs."""
    batch_tokens: Positive | None = None
    """The most tokens in a batch."""
    trust_remote_code: bool = False
    """Lets the model's own code run."""
    api_key_env: Variable | None = None
    """The environment variable that holds the key."""
    headers_env: dict[HeaderName, Variable] = {}
    """The environment variable for each further header."""
    query: dict[str, str] = Field(default={}, repr=False)
    """The address's query, as a table."""
    concurrency: Positive = 8
    """How many requests are sent at once."""
    timeout: Annotated[float, Field(gt=0)] = 120
    """The seconds to wait for each try."""
    retries: Annotated[int, Field(ge=0)] = 5
    """How often a failed request is repeated."""
    requests_per_minute: Annotated[float, Field(gt=0)] | None = None
    """The highest rate of requests."""
    prompt_price: Price | None = None
    """The price of a million prompt tokens."""
    reply_price: Price | None = None
    """The price of a million reply tokens."""
    request: dict[str, JsonValue] = Field(default={}, repr=False)
    """Further fields of each request. A local model takes only `chat_template_kwargs`."""
    thinking_tokens: Positive | None = None
    """The extra tokens that a reasoning model may think for: 4,096 unless set."""

    @model_validator(mode="before")
    @classmethod
    def _id_after_function(cls, values: Any) -> Any:
        key = cls.model_fields["model"].alias or "model"
        if isinstance(values, dict) and isinstance(values.get("function"), str) and values.get(key) is None:
            return values | {key: values["function"].rpartition(":")[2]}
        return values

    @model_validator(mode="after")
    def _keys_suit_its_place(self) -> Self:
        if self.endpoint and self.function:
            raise InputError("A model has either an `endpoint` or a `function`.\nRemove one.")
        if self.base_model and self.is_hosted:
            raise InputError("`base_model` is for an adapter that runs locally.\nRemove it.")
        if not self.endpoint and (self.headers_env or self.query):
            raise InputError("`headers_env` and `query` are for an endpoint.\nAdd `endpoint`, or remove them.")
        if self.function and self.request:
            raise InputError("A function is given only the messages.\nRemove `request`.")
        return self

    @model_validator(mode="after")
    def _request_can_be_sent(self) -> Self:
        if fixed := [name for name in self.request if name in _OWN_FIELDS]:
            raise InputError(
                f"Tertium sets `{fixed[0]}` in a request itself.\nRemove it. For a longer reply, see `thinking_tokens`."
            )
        if not self.endpoint and (others := self.request.keys() - {TEMPLATE_OPTIONS}):
            raise InputError(
                f"`{min(others)}` in `request` is for an endpoint.\nA local model takes only `{TEMPLATE_OPTIONS}`."
            )
        if not isinstance(self.request.get(TEMPLATE_OPTIONS, {}), dict):
            raise InputError(f"`{TEMPLATE_OPTIONS}` is not a table.\nWrite it as {{ enable_thinking = false }}.")
        if (self.prompt_price is None) != (self.reply_price is None):
            raise InputError("A cost needs both `prompt_price` and `reply_price`.\nAdd the other.")
        return self

    @field_validator("endpoint")
    @classmethod
    def _plain_address(cls, endpoint: str | None) -> str | None:
        address = urlsplit(endpoint or "")
        if endpoint is not None and (address.scheme not in ("http", "https") or not address.hostname):
            raise InputError("This is not an address.\nWrite the API's base, such as http://localhost:8000/v1.")
        if address.username or address.password or address.query:
            raise InputError(
                "The address holds credentials or a query, which would reach the logs.\n"
                "Put a key in an environment variable, and name that in `api_key_env`. "
                'Give a query as a table, such as query = { api-version = "2024-10-21" }.'
            )
        return endpoint

    @property
    def is_hosted(self) -> bool:
        """Whether Tertium sees only its replies, and not its weights."""
        return bool(self.endpoint or self.function)

    @property
    def address(self) -> str:
        """The endpoint, as a message may show it."""
        return shown_address(self.endpoint or "")

    def without_secrets(self, text: str) -> str:
        """Hide secrets in a server's message, which may repeat the address or the request."""
        return text_without_secrets(text, {"endpoint": self.endpoint, "request": self.request, "query": self.query})

    def settings(self) -> dict[str, Any]:
        """The settings that can change the model's output. The resolved revision identifies the weights."""
        unused = {name for name in _ONLY_IF_SET if not getattr(self, name)}
        return self.model_dump(mode="json", exclude=_OPERATIONAL | _RECORDED_ELSEWHERE | unused)

    def further_inputs(self) -> dict[str, Any]:
        """What a step records besides the model's identity, where it is set."""
        return {"thinking_tokens": self.thinking_tokens}


class NamedModel(ModelSource):
    """A model whose results are reported under its name."""

    model: ModelId = Field(alias="id")
    """A hub id, a folder, or an endpoint's name for the model."""
    name: Name = ""
    """Its name in the results. By default the last part of `id`."""

    @model_validator(mode="before")
    @classmethod
    def _name_after_id(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("name") is None:
            model_id = values.get("id") or str(values.get("function") or "").rpartition(":")[2]
            return values | {"name": safe_name(model_id)} if model_id and isinstance(model_id, str) else values
        return values


class Embedder(ModelSource):
    model: ModelId = SMALL_EMBEDDER
    languages: list[Language] | None = None


class Budget(Section):
    """The most that one run may use at endpoints."""

    requests: Positive | None = None
    tokens: Positive | None = None
    cost: Annotated[float, Field(gt=0)] | None = None

    @property
    def is_set(self) -> bool:
        return bool(self.requests or self.tokens or self.cost)


def table_with(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


# A model without settings can be written as just its id.
ModelOrId = Annotated[ModelSource, table_with("model")]
NamedModelOrId = Annotated[NamedModel, table_with("id")]
