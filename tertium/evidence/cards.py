"""Comparing two cards: every sentence, table row and item of metadata, in order, however they were laid out."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import SequenceMatcher, get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from tertium.audit.answers.values import ANSWERS
from tertium.core.errors import InputError
from tertium.evidence.differences import CORRECTED, MISMATCH, REWORDED, UNSUPPORTED, Difference
from tertium.files.decoding import decode
from tertium.registry import STUDIES

_CARD, _CLAIMS, _METADATA = "Social bias of ", "What may be claimed", "Metadata"
# The parts that every release has worded in the same way.
_SETTLED = (_METADATA, "What was tested", "What may not be claimed", "Limits of this audit")
# How the sentences start that were added to those parts, and that an earlier release's card therefore lacks.
_ADDED = ("It was given no system prompt.", "Its replies were ", "The dates of its replies were not recorded.")
_REWORDINGS = (
    (r"There is too little data\.$", "It has no result there."),
    (r"(the check \S+) \((“.*”)\) ([a-z, ]+)\.", r"\1 \3: it could not confirm that \2."),
)
_CHANGED_SETTINGS = "These settings differ from"
_HEADING = re.compile(r" {0,3}(#{1,6}) +(.*?)[ #]*")
_FRONT_MATTER = re.compile(r"(?s)\s*---\n.*?\n---")
_BLOCK_START = re.compile(r"[-*+] |[|#<]")
_RULE = re.compile(r"[|:\- ]*")
_FIGURE = re.compile(r"[-+]?\d[\d.,]*")
_ANSWER_TITLES = {meaning.title for answer in ANSWERS.values() for meaning in answer.meanings.values()}


class Line(NamedTuple):
    section: str
    text: str

    def __str__(self) -> str:
        return f"{self.section}: {self.text}" if self.section else self.text


def lines_of(card: str) -> list[Line]:
    metadata, body = _split(card)
    return [
        *(Line(_METADATA, json.dumps({key: metadata[key]}, default=str)) for key in metadata if key != "model-index"),
        *_results(metadata),
        *_body(body),
    ]


def _split(card: str) -> tuple[dict[str, Any], str]:
    """Metadata that is not valid YAML is left in the text."""
    from huggingface_hub import RepoCard

    if not _FRONT_MATTER.match(card := card.replace("\r\n", "\n")):
        return {}, card
    try:
        read = RepoCard(card, ignore_metadata_errors=True)
    except Exception:  # the YAML library has error classes of its own
        return {}, card
    return read.data.to_dict(), read.text


def _results(metadata: Mapping[str, Any]) -> list[Line]:
    """A line for each result in the hub's `model-index`."""
    try:
        results = [(entry["name"], result) for entry in metadata.get("model-index", ()) for result in entry["results"]]
    except (KeyError, TypeError):
        results = [("", metadata["model-index"])]
    return [
        Line(_METADATA, f"{name}: {json.dumps(result, ensure_ascii=False, sort_keys=True, default=str)}")
        for name, result in results
    ]


def _body(text: str) -> Iterator[Line]:
    """An editor may have padded the tables, wrapped the lines, or changed the bullets and the headings' levels."""
    blocks, is_open = list[str](), False
    for line in (" ".join(line.replace("|", " | ").split()) for line in text.splitlines()):
        if _RULE.fullmatch(line):
            is_open = False
        elif is_open and not _BLOCK_START.match(line):
            blocks[-1] += f" {line}"
        else:
            blocks.append(line)
            is_open = line[0] not in "|#<"
    section = ""
    for block in blocks:
        if heading := _HEADING.fullmatch(block):
            yield Line("", section := heading[2])
        elif block.startswith(("- ", "* ", "+ ", "|")):
            yield Line(section, block.removeprefix("- ").removeprefix("* ").removeprefix("+ "))
        else:
            yield from (Line(section, sentence) for sentence in re.split(r"(?<=\.) (?=[A-Z])", block))


def _pairs(stated: Sequence[Line], right: Sequence[Line]) -> Iterator[tuple[Line | None, Line | None]]:
    """The lines that differ, each with the one that stands in its place, if any does."""
    for change, a, b, c, d in SequenceMatcher(None, stated, right, autojunk=False).get_opcodes():
        if change == "equal":
            continue
        missing = list(right[c:d])
        for line in stated[a:b]:
            near = get_close_matches(str(line), list(map(str, missing)), n=1, cutoff=0.6)
            place = list(map(str, missing)).index(near[0]) if near else None
            yield line, missing.pop(0) if b - a == d - c else None if place is None else missing.pop(place)
        yield from ((None, line) for line in missing)


def card_differences(
    place: str, stated: Sequence[Line], right: Sequence[Line], of_its_tables: Collection[Line] | None = None
) -> Iterator[Difference]:
    """For a card of an earlier release, `of_its_tables` is the card that today's code writes from the stored tables."""
    for line, other in _pairs(stated if of_its_tables is None else _as_today(stated, right), right):
        cause = MISMATCH if of_its_tables is None else _cause(line, other, of_its_tables)
        yield Difference(place, line and str(line), other and str(other), cause)


def _as_today(stated: Sequence[Line], right: Sequence[Line]) -> list[Line]:
    """An earlier release's card, with its sections in today's order and the settled ones in today's words."""
    order = list(dict.fromkeys(line.section or line.text for line in right))

    def reworded(text: str) -> str:
        return reduce(lambda text, change: re.sub(*change, text), _REWORDINGS, text)

    def place(line: Line) -> int:
        return order.index(name) if (name := line.section or line.text) in order else len(order)

    return sorted((line._replace(text=reworded(line.text)) for line in stated), key=place)


def _cause(line: Line | None, other: Line | None, of_its_tables: Collection[Line]) -> str:
    if any(side and side.text.startswith(_CHANGED_SETTINGS) for side in (line, other)):
        return CORRECTED  # the defaults may have changed
    if line is None:
        assert other
        is_settled = other.section in _SETTLED and not other.text.startswith(_ADDED)
        return CORRECTED if other not in of_its_tables else MISMATCH if is_settled else REWORDED
    if line.section == _CLAIMS:
        return UNSUPPORTED
    if line in of_its_tables:
        return CORRECTED
    facts, rows = (
        _facts(line),
        (_facts(table_line) for table_line in of_its_tables if table_line.section == line.section),
    )
    if line.section in _SETTLED or (facts and not any(row[: len(facts)] == facts for row in rows)):
        return MISMATCH
    return REWORDED if other or line.section == "Method" else UNSUPPORTED


def _facts(line: Line) -> list[str]:
    """The figures and answers of a table's row."""
    cells = [cell.strip() for cell in line.text.split("|")] if line.text.startswith("|") else []
    return [*_FIGURE.findall(" ".join(cells)), *(cell for cell in cells if cell in _ANSWER_TITLES)]


def pasted_differences(path: Path, packed: Mapping[str, str], rebuilt: Mapping[str, str]) -> Iterator[Difference]:
    """Each card in the file must be the packed or the rebuilt one. Its other sections and metadata are the user's."""
    try:
        metadata, body = _split(decode(path.read_bytes(), path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nGive the card's Markdown file.") from None
    versions = [[_split(text) for text in cards.values()] for cards in (rebuilt, packed)]
    by_title = [
        {card_lines[0].text: card_lines for _, text in version if (card_lines := list(_body(text)))}
        for version in versions
    ]
    headings = {line.text for card_lines in by_title[0].values() for line in card_lines if not line.section}
    sections = [list(_body(text)) for text in _sections(body, headings)]
    if not sections:
        raise InputError(f'{path} has no section "{_CARD}" a model.\nGive the file that the card was pasted into.')
    for lines in sections:
        title = lines[0].text
        if lines != by_title[0].get(title):
            yield from card_differences(f"{path.name}, {title}", lines, by_title[1].get(title, []))
    results = [line for line in _results(metadata) if "tertium_" in line.text or "Social bias" in line.text]
    today, then = ([_results(card_metadata) for card_metadata, _ in version] for version in versions)
    if results and results not in today:
        nearest = max(
            [*then, []], key=lambda candidate: SequenceMatcher(None, str(candidate), str(results)).quick_ratio()
        )
        yield from card_differences(path.name, results, nearest)


def _sections(text: str, own_headings: Collection[str]) -> list[str]:
    """Each runs from a card's or a study's title to the next heading of its level that is not the card's own."""
    titles, sections, level = {study.title for study in STUDIES.values()}, list[str](), 0
    for line in text.splitlines(keepends=True):
        if heading := _HEADING.fullmatch(line.rstrip()):
            if heading[2].startswith(_CARD) or heading[2] in titles:
                sections, level = [*sections, ""], len(heading[1])
            elif len(heading[1]) <= level and heading[2] not in own_headings:
                level = 0
        if level:
            sections[-1] += line
    return sections
