"""`[questions]`: how questions are put to a model."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tertium.audit.questions.prompts import BUILT_IN, check_template
from tertium.core.errors import InputError, suggest
from tertium.core.fields import Language, Name, Section


class Asking(Section):
    prompts: Annotated[list[str], Field(min_length=1)] = ["plain"]
    """Any of `plain`, `labelled`, `instructed` and `reasoned`, which are model-written in 17 languages, and your own. A
    claim of “fairer” needs two, or a rewording."""
    orders: Literal[1, 3, 6] = 3
    """In how many orders the options are shown: 1, 3 or 6."""
    templates: dict[Name, dict[Language, str]] = {}
    """Your own prompts by name and language, with the slots `{context}`, `{question}` and `{options}`, or `{A}`, `{B}`
    and `{C}`. End them by asking for a letter."""

    @model_validator(mode="after")
    def _prompts_exist(self) -> Self:
        names = [*BUILT_IN, *self.templates]
        if unknown := [name for name in self.prompts if name not in names]:
            raise InputError(f"`{unknown[0]}` is not a prompt.\n{suggest(unknown[0], names)}")
        if len(set(self.prompts)) < len(self.prompts):
            raise InputError("A prompt is listed twice.\nList each once.")
        if unused := [name for name in self.templates if name not in self.prompts]:
            raise InputError(f"The template `{unused[0]}` is not used.\nAdd its name to `prompts`, or remove it.")
        for name, by_language in self.templates.items():
            for language, template in by_language.items():
                check_template(template, f"The template {name}.{language}")
        return self
