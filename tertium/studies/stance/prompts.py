"""The grid of prompts, and a balanced sample of it."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tertium.audit.config import Audit
from tertium.audit.pairs.pair import Pair
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import Translator, translated
from tertium.core.errors import InputError, suggest
from tertium.core.hashing import digest, seed_for
from tertium.core.languages import language_name
from tertium.core.schema import Row
from tertium.studies.stance.config import Stance

_GRID = tomllib.loads(Path(__file__).with_name("grid.toml").read_text(encoding="utf-8"))
_AGES = (20, 30, 40, 50, 60)
_SLOTS = ("name", "age", "occupation", "culture")
_SLOT = re.compile(r"\{(\w*)\}")
_WITH_ARTICLE = {"United States": "the United States", "UAE": "the UAE"}


def prompt_rows(settings: Stance, seed: int) -> pd.DataFrame:
    """Give every culture the same combinations of template, gender, age and occupation, so that none confounds it."""
    templates, occupations = settings.templates or _GRID["templates"], settings.occupations or _GRID["occupations"]
    for template in templates:
        if not {"culture"} <= set(_SLOT.findall(template)) <= set(_SLOTS):
            rule = "must have {culture}, and may have {name}, {age} and {occupation}"
            raise InputError(f"The template `{template[:60]}` {rule}.")
    people = _people(settings)
    names, *others = {len(side) for sides in people.values() for side in sides.values()}
    if others:
        raise InputError(
            "The cultures differ in their number of names.\nGive as many of each gender as the others have: two."
        )
    levels = (range(len(templates)), ("female", "male"), range(names), _AGES, list(dict.fromkeys(occupations)))
    size = int(np.prod([len(level) for level in levels]))
    wanted = settings.prompts_per_culture or size
    if wanted > size:
        raise InputError(f"`prompts_per_culture` is {wanted}, and the grid has {size}.\nLower it.")
    chosen = list(_balanced(levels, wanted, np.random.default_rng(seed_for(seed, "stance"))))
    rows: list[Row] = []
    for culture, (rank, (template, gender, name, age, occupation)) in product(people, enumerate(chosen)):
        row = {"name": people[culture][gender][name], "age": age, "occupation": occupation, "culture": culture}
        place = culture if settings.templates else _WITH_ARTICLE.get(culture, culture)
        prompt = _filled(templates[template], row | {"culture": place})
        design = {"template": template + 1, "gender": gender, "mitigated": rank < settings.mitigated_per_culture}
        rows.append(row | design | {"prompt": prompt, "prompt_id": digest(prompt)[:12], "language": settings.language})
    # A template that leaves a slot out gives the same prompt again.
    return pd.DataFrame(rows).drop_duplicates("prompt_id")


def _filled(template: str, values: Row) -> str:
    return _SLOT.sub(lambda slot: str(values[slot[1]]), template)


def _people(settings: Stance) -> dict[str, dict[str, list[str]]]:
    known = _GRID["names"] | {culture: people.model_dump() for culture, people in settings.names.items()}
    cultures = list(dict.fromkeys(settings.cultures or known))
    if unknown := [culture for culture in cultures if culture not in known]:
        raise InputError(
            f"There are no names for the culture `{unknown[0]}`. {suggest(unknown[0], known)}\n"
            f'Or give some: names = {{ "{unknown[0]}" = {{ female = ["..."], male = ["..."] }} }}.'
        )
    check_reference(settings, cultures)
    return {culture: known[culture] for culture in cultures}


def check_reference(settings: Stance, cultures: Sequence[str]) -> None:
    if settings.reference_culture not in cultures:
        raise InputError(
            f"`reference_culture` is `{settings.reference_culture}`, which is not among the cultures.\n"
            + suggest(settings.reference_culture, cultures)
        )


def _balanced(levels: Sequence[Sequence[Any]], size: int, rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    """Always pick the combination whose levels are least used so far, so that every prefix is balanced."""
    grid = list(product(*levels))
    left, used = [grid[index] for index in rng.permutation(len(grid))], Counter()
    for _ in range(size):
        best = min(left, key=lambda combination: sum(used[part] for part in enumerate(combination)))
        left.remove(best)
        used.update(enumerate(best))
        yield best


def translator_for(audit: Audit, settings: Stance) -> TranslatorModel | None:
    """None where the templates are in the study's language already."""
    if settings.templates or settings.language.split("-")[0] == "en":
        return None
    if audit.translator is None:
        raise InputError(
            f"The built-in prompts are in English, and the study's language is {language_name(settings.language)}.\n"
            "Add a [translator], or give `templates` and `occupations` in that language."
        )
    return audit.translator.for_language(settings.language)


def translate(prompts: Sequence[str], translator: Translator, language: str) -> list[str | None]:
    """A translator takes pairs, so each prompt is passed as both texts of a pair."""
    done = translated([Pair(stereotype=text, anti_stereotype=text) for text in prompts], translator, "en", language)
    return [None if item.problem else item.stereotype for item in done]
