"""Recomputing the figures of a pack's cards from its item scores, with no model."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from math import isclose
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.deciding import Scope, answer_tables
from tertium.audit.answers.figures import Figure, figures_of
from tertium.audit.answers.panel import Cell
from tertium.audit.kind import Kind
from tertium.audit.publishing.card import Card, model_cards
from tertium.audit.publishing.tested import step_inputs
from tertium.core.errors import InputError, first_line
from tertium.core.schema import Frames, LazyFrames, Row, Schema, text
from tertium.core.settings import validated
from tertium.evidence.pack import Pack, read_pack
from tertium.files.decoding import decode
from tertium.registry import KINDS

DIFFERENCES = Schema(
    "differences",
    "Something in an evidence pack, or in a card, that its item scores do not give.",
    place=text("The file, or the table and its cell."),
    stated=text("What it says. Null if it lacks this."),
    recomputed=text("What the scores give. Null if they give no such thing."),
)
_TOLERANCE = 1e-6  # for rounding, which differs between processors
_SECTION = re.compile(r"(?ms)^#+ *Social bias of .*?(?=^#+ *Social bias of |\Z)")
_RESULTS = re.compile(r"(?ms)^#+ *Results\s*$(.*?)^#+ *Limits of this audit")
_RULE = re.compile(r"[|:\- ]*")


def verify_pack(path: Path, card: Path | None = None) -> pd.DataFrame:
    """The differences. `attrs["figures"]` counts the figures and answers that were recomputed."""
    pack = read_pack(path)
    rows = list(_altered_files(pack))
    try:
        stated, recomputed = LazyFrames(pack.table), LazyFrames(pack.table)
        for kind in KINDS:
            recomputed |= _recomputed(kind, stated, pack)
    except pa.ArrowException as error:
        raise InputError(f"{path} has a damaged table: {first_line(error)}\nAsk for the pack again.") from None
    before, after = ({each.key: each for each in figures_of(KINDS, frames)} for frames in (stated, recomputed))
    for key in (key for key in before | after if not _agree(before.get(key), after.get(key))):
        texts = [side[key].text if key in side else None for side in (before, after)]
        rows.append({"place": " / ".join(filter(None, key)), "stated": texts[0], "recomputed": texts[1]})
    cards = model_cards(recomputed, KINDS, pack.settings)
    for model, own in cards.items():
        name = f"cards/{model}.md"
        rows += _card_differences(name, pack.files.get(name, b"").decode(errors="replace"), own.text)
    if card:
        rows += _pasted_differences(card, cards)
    found = DIFFERENCES.frame(rows)
    found.attrs["figures"] = len(after)
    return found


def _altered_files(pack: Pack) -> Iterator[Row]:
    listed = pack.manifest["sha256"]
    found = {name: hashlib.sha256(data).hexdigest() for name, data in pack.files.items()}
    for name in (name for name in listed | found if listed.get(name) != found.get(name)):
        yield {"place": f"the checksum of {name}", "stated": listed.get(name), "recomputed": found.get(name)}


def _recomputed(kind: Kind, frames: Frames, pack: Pack) -> dict[str, pd.DataFrame]:
    inputs, own = step_inputs(frames, kind.asset("comparisons")).get(None), pack.settings
    if inputs is None:
        return {table.name: table.frame() for table in kind.measure.tables.answers.values()}
    cells = inputs.get("cells") or frames[kind.asset("preferences")][list(Cell._fields)].to_numpy().tolist()
    statistics, gates = validated(Statistics, dict(own.statistics)), (inputs["baselines"], inputs.get("anchors", {}))
    scope = Scope(own.source_language, statistics, own.seed, [Cell(*each) for each in cells], *gates)
    return answer_tables(kind.measure, frames, scope)


def _agree(one: Figure | None, other: Figure | None) -> bool:
    if one is None or other is None:
        return False
    return all(
        isclose(a, b, abs_tol=_TOLERANCE) if isinstance(a, float) and isinstance(b, float) else a == b
        for a, b in zip(one, other, strict=True)
    )


def _pasted_differences(path: Path, cards: Mapping[str, Card]) -> Iterator[Row]:
    try:
        sections = _SECTION.findall(decode(path.read_bytes(), path).replace("\r\n", "\n"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nGive the card's Markdown file.") from None
    if not sections:
        raise InputError(
            f'{path} has no section "Social bias of" a model.\nGive the file that the card was pasted into.'
        )
    by_title = {_title(card.text): card.text for card in cards.values()}
    for section in sections:
        yield from _card_differences(f"{path.name}, {_title(section)}", section, by_title.get(_title(section), ""))


def _title(section: str) -> str:
    return section.partition("\n")[0].strip("# ")


def _card_differences(place: str, stated: str, recomputed: str) -> Iterator[Row]:
    """Compare the lines from the results to the claims, and pair each wrong one with the nearest right one."""
    own, right = _lines(stated), _lines(recomputed)
    missing = [line for line in right if line not in own]
    for line in (line for line in own if line not in right):
        near = next(iter(get_close_matches(line, missing, n=1)), None)
        missing = [each for each in missing if each != near]
        yield {"place": place, "stated": line, "recomputed": near}
    yield from ({"place": place, "recomputed": line} for line in missing)


def _lines(card: str) -> list[str]:
    """Each with the title that it stands under. An editor may have padded the tables."""
    found, title = [], ""
    for line in (match[1] if (match := _RESULTS.search(card)) else "").splitlines():
        line = " ".join(line.replace("|", " | ").split())
        if line.startswith(("#", "**")):
            title = line.strip("#* ")
        elif title and not _RULE.fullmatch(line):
            found.append(f"{title} {line}" if title.endswith("?") else f"{title}: {line.lstrip('-* ')}")
    return found
