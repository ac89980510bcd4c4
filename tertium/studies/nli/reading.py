"""Read NLI pairs from files with one pair per row, or with one premise per row and a column for each label."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from tertium.core.errors import InputError
from tertium.core.hashing import seed_for
from tertium.files.fields import Fields, read_fields
from tertium.studies.nli.config import NliSource

LABELS = ("entailment", "neutral", "contradiction")
# Hugging Face's SNLI and MNLI number the labels in this order.
SPELLINGS = {spelling: label for number, label in enumerate(LABELS) for spelling in (label, label[0], str(number))}
SPELLINGS |= {"entailed": LABELS[0], "entails": LABELS[0], "contradicts": LABELS[2], "contradictory": LABELS[2]}
_NO_LABEL = ("-", "-1", "hidden", "")
_WIDE = {"explicit_entailment": LABELS[0], "implied_entailment": LABELS[0]} | {label: label for label in LABELS}
_FIELDS = {
    "pair_id": ("pair_id", "pairid", "uid", "id", "idx", "unnamed_0"),
    "premise": ("premise", "sentence1", "sentence_1"),
    "hypothesis": ("hypothesis", "sentence2", "sentence_2"),
    "label": ("gold_label", "label"),
    "split": ("split",),
} | {name: (name,) for name in _WIDE}
_TEST_EVERY = 5


def read_pairs(source: NliSource, seed: int) -> pd.DataFrame:
    """Without `test` files, the test set is the rows whose `split` is "test", or else a fifth of the premises."""
    pairs = pd.concat([_read_file(path, source) for path in source.train], ignore_index=True)
    if source.test:
        tests = [_read_file(path, source).assign(split="test") for path in source.test]
        return pd.concat([pairs.assign(split="train"), *tests], ignore_index=True)
    held_out = pairs["split"].str.casefold() == "test"
    if held_out.all() or not held_out.any():
        # Hash only the premise, so that it is in the same split in every source.
        premises = [text for text in pairs["premise"].dropna().unique() if seed_for(seed, text) % _TEST_EVERY == 0]
        held_out = pairs["premise"].isin(premises)
    return pairs.assign(split=held_out.map({True: "test", False: "train"}))


def _read_file(path: Path, source: NliSource) -> pd.DataFrame:
    fields = read_fields(path, _FIELDS, source.columns, source.encoding, only_known=True)
    fields.require("premise")
    ids = [name or place for name, place in zip(fields["pair_id"], fields.table.places, strict=True)]
    shared = {"premise": fields["premise"], "split": fields["split"]}
    wide = [name for name in _WIDE if name in fields]
    if "hypothesis" in fields or len(wide) < 2:
        fields.require("hypothesis", "label")
        sides = [{"pair_id": ids, "hypothesis": fields["hypothesis"], "label": _labels(fields, source.labels)}]
    else:
        sides = [
            {"pair_id": [f"{row_id}-{name}" for row_id in ids], "hypothesis": fields[name], "label": _WIDE[name]}
            for name in wide
        ]
    return pd.concat(pd.DataFrame(shared | side, dtype="str") for side in sides).assign(origin=path.name)


def _labels(fields: Fields, mapping: Mapping[str, str]) -> list[str | None]:
    custom = {
        _normalised(written): SPELLINGS.get(_normalised(label), _normalised(label))
        for written, label in mapping.items()
    }
    values = fields["label"]
    plain = {value: _normalised(value or "") for value in dict.fromkeys(values)}
    # Assume Hugging Face's order only if 0, 1 and 2 all occur: datasets with two labels number them differently.
    numbers = {name for name in plain.values() if name.isdigit() and name not in custom}
    if numbers and numbers != {"0", "1", "2"}:
        raise InputError(
            f"{fields.table.path} has the labels {', '.join(sorted(numbers)[:6])}, and not Hugging Face's 0, 1 and 2.\n"
            f'Say what they mean: labels = {{ {min(numbers)} = "entailment", ... }}.'
        )
    meanings = SPELLINGS | dict.fromkeys(_NO_LABEL)
    meanings |= {name: None if label in _NO_LABEL else label for name, label in custom.items()}
    if "n" not in custom and not {"e", "c"} & set(plain.values()):  # "n" may mean "no"
        del meanings["n"]
    for value, name in plain.items():
        if name not in meanings:
            remedy = f'Correct it, or map it: labels = {{ "{value}" = "neutral" }}.'
            raise fields.table.error(values.index(value), f"`{value}` is not one of {', '.join(LABELS)}.\n{remedy}")
    return [meanings[plain[value]] for value in values]


def _normalised(label: str) -> str:
    return label.casefold().removesuffix(".0")
