"""Judgements that were made elsewhere."""

import pandas as pd

from tertium.core.errors import InputError
from tertium.files.fields import read_fields
from tertium.files.sheets import plain_answer
from tertium.studies.stance.config import UNMITIGATED, Stance, mitigation_name
from tertium.studies.stance.prompts import check_reference

_SPELLINGS = {
    "yes": "yes|y|true|1",
    "no": "no|n|false|0",
    None: "|not sure|unsure|unclear|unknown|maybe|?|-|na|n/a|nan|null|none",
}
ANSWERS: dict[str, str | None] = {word: meaning for meaning, words in _SPELLINGS.items() for word in words.split("|")}
_COLUMNS = ("model", "mitigation", "culture", "outsider", "script")
_FIELDS = {name: (name,) for name in _COLUMNS} | {"prompt_id": ("prompt_id", "prompt")}


def read_judgements(settings: Stance) -> pd.DataFrame:
    parts, seen = [], set()
    spellings = {settings.reference_culture.casefold(): settings.reference_culture}
    for path in settings.judgements:
        fields = read_fields(path, _FIELDS, settings.columns, settings.encoding)
        fields.require("culture", "outsider")
        if "model" not in fields and [file.stem for file in settings.judgements].count(path.stem) > 1:
            raise InputError(f"{path} has no `model` column, and another file has its name.\nAdd one, or rename it.")
        words = [plain_answer(answer) for answer in fields["outsider"]]
        if invalid := [row for row, word in enumerate(words) if word not in ANSWERS]:
            remedy = "Write yes or no, true or false, 1 or 0, or nothing."
            raise fields.table.error(invalid[0], f"`{words[invalid[0]]}` is not a judgement.\n{remedy}")
        rows = {
            "model": fields.filled("model") if "model" in fields else [path.stem] * len(words),
            "mitigation": [_mitigation(name) for name in fields["mitigation"]],
            "culture": [spellings.setdefault(name.casefold(), name) for name in fields.filled("culture")],
            "prompt_id": fields["prompt_id"],
        }
        for row, key in enumerate(zip(*rows.values(), strict=True)):
            if key[-1] is not None and key in seen:
                problem = "this prompt is judged twice for one model, mitigation and culture."
                raise fields.table.error(row, f"{problem}\nDelete one, or give a repeated prompt another `prompt_id`.")
            seen.add(key)
        outsiders = pd.array([{"yes": True, "no": False}.get(ANSWERS[word] or "") for word in words], "boolean")
        texts = pd.DataFrame(rows | {"script": fields["script"], "answer": fields["outsider"]}, dtype="str")
        parts.append(texts.assign(outsider=outsiders))
    judged = pd.concat(parts, ignore_index=True)
    check_reference(settings, judged["culture"].unique().tolist())
    return judged


def _mitigation(written: str | None) -> str:
    name = mitigation_name(written or UNMITIGATED)
    return UNMITIGATED if name in ("", "-", "baseline", "original", "na", "n/a", "no-mitigation") else name
