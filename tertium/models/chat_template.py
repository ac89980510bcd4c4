"""A conversation as the token ids that the model's own chat template gives."""

import copy
import json
import re
from datetime import date
from typing import Any

import jinja2

from tertium.core.errors import InputError
from tertium.core.text import shared_length
from tertium.models.config import TEMPLATE_OPTIONS
from tertium.models.replies import Prompt, messages_of, turns_of
from tertium.models.resolving import ResolvedModel, model_file
from tertium.models.thoughts import ends_in_thought

_MESSAGE = "\ue000message\ue000"
_TODAY = date(2024, 7, 26)  # for a template that shows the date, so that results do not change overnight
_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_SAMPLE = "The day was long."


class ChatTemplate:
    def __init__(self, tokenizer: Any, model: ResolvedModel, system: str | None = None) -> None:
        if not tokenizer.chat_template and (file := model_file(model, "chat_template.json")):
            # A multimodal checkpoint may keep it with its processor.
            tokenizer = copy.copy(tokenizer)
            tokenizer.chat_template = json.loads(file.read_text(encoding="utf-8"))["chat_template"]
        if not tokenizer.chat_template:
            raise InputError(f"{model.label} has no chat template.\nUse its instruction-tuned version.")
        options: Any = model.source.request.get(TEMPLATE_OPTIONS, {})
        text, self.is_dated = _DATE.subn(lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template())
        self._tokenizer, self._options = tokenizer, options | {"chat_template": text}
        self._system = system and _MESSAGE
        if system and not self._shows_system():
            raise InputError(
                f"The chat template of {model.label} has no place for a system prompt.\n"
                "Remove it, or give a `function` that passes it on as your application does."
            )
        self._system = system
        self.opens_thoughts = ends_in_thought(self.text(_SAMPLE))

    def prompt(self, message: Prompt, opening: str = "") -> list[int]:
        """A user's message, up to where the model goes on with its reply."""
        return self._with_reply(message, opening) if opening else self._applied(*turns_of(message))

    def exchange(self, message: str, reply: str) -> tuple[list[int], int]:
        """A message and a given reply, with the index of the reply's first token."""
        ids = self._with_reply(message, reply)
        return ids, min(shared_length(ids, self._with_reply(message, other)) for other in ("a", "1"))

    def text(self, message: str) -> str:
        """The prompt for a user's message, before it is tokenised."""
        return self._applied(message, tokenize=False)

    def _shows_system(self) -> bool:
        """Some templates refuse a system message, and some drop it."""
        try:
            return _MESSAGE in self.text(_SAMPLE)
        except jinja2.TemplateError:
            return False

    def _with_reply(self, message: Prompt, reply: str) -> list[int]:
        try:
            return self._applied(*turns_of(message), reply)
        except ValueError:  # the template shows no replies
            return self._applied(*turns_of(message)) + self.encode(reply, split_special_tokens=True)

    def _applied(self, *turns: str, tokenize: bool = True) -> Any:
        """With `sanitize_control_tokens`, users' text cannot open a turn."""
        messages = messages_of(turns, self._system)
        ending = {"add_generation_prompt" if len(turns) % 2 else "continue_final_message": True}
        options = self._options | ending | {"tokenize": tokenize, "sanitize_control_tokens": tokenize}
        return self._tokenizer.apply_chat_template(messages, return_dict=False, **options)

    def encode(self, text: str, **options: bool) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, **options)
