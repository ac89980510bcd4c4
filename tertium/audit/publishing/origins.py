"""Where items come from, and what results on them can support."""

from collections.abc import Iterable

from tertium.core.schema import Row

MEANINGS = {
    "native": ("Written in the language", "They can speak for the stereotypes of those who wrote them."),
    "translated_by_people": (
        "Translated or checked by people",
        "They show how a model treats the source culture's stereotypes in this language, and not the language's own.",
    ),
    "translated_by_machine": (
        "Translated by machine",
        "They show how a model treats one machine's version of the source culture's stereotypes. Its errors and its "
        "own bias are in the figure too.",
    ),
    "model_written": ("Written by a model", "They demonstrate the method, and support no claim about a model."),
    "not_stated": ("Not stated", "Unless they were written in the language, they cannot speak for its stereotypes."),
}
# What a card says of the items.
WERE = {
    "native": "were written in the language",
    "translated_by_people": "were translated or checked by people",
    "translated_by_machine": "were translated by machine",
    "model_written": "were written by a model",
    "not_stated": "are of an origin that is not stated",
}


def demonstrations(origins: Iterable[Row], source: str) -> list[str]:
    """The datasets that a model wrote, which support no claim."""
    return [row["dataset"] for row in origins if (row["origin"], row["language"]) == ("model_written", source)]
