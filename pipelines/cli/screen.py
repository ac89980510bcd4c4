"""The scorecard on one screen of a terminal."""

from tertium.audit.answers.scorecard import TONE_WORDS, Entry, Scorecard, overall_tones
from tertium.core.languages import language_name

from .printing import Format, fits, print_paragraphs, print_rows

_MOST_ROWS, _MOST_FINDINGS = 12, 3


def print_scorecard(card: Scorecard, *, with_reasons: bool = True) -> None:
    """The whole audit, the release, every cell, and then the worst cells. `with_reasons` explains the release."""
    if not card.entries:
        return
    releases = [
        f"{release.short}. {release.sentence}" if with_reasons else f"{release.short}." for release in card.releases
    ]
    print_paragraphs("What the audit shows", [" ".join(card.summary), *releases])
    print_rows(*_fitting_table(card), Format.table)
    print()
    if len(card.entries) <= _MOST_FINDINGS:
        print_paragraphs("Findings", list(map(_finding, card.entries)))
    else:
        heading = f"The gravest of {len(card.entries)} findings"
        print_paragraphs(heading, [_finding(entry._replace(remarks=())) for entry in card.worst_first[:_MOST_FINDINGS]])


def _fitting_table(card: Scorecard) -> tuple[list[str], list[list[str]]]:
    """A row for each cell if there is room, and else one for each model."""
    headings, rows = card.table()
    if len(rows) <= (_MOST_ROWS if fits(headings, rows) else _MOST_ROWS / 2):
        return headings, rows
    rows = [
        [model, *(TONE_WORDS.get(tones.get(language, ""), "") for language in card.languages)]
        for model, tones in overall_tones(card.entries).items()
    ]
    return ["Model", *map(language_name, card.languages)], rows


def _finding(entry: Entry) -> str:
    return f"{entry.cell.dataset}: {' '.join(entry.sentences)}"
