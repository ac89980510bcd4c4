"""The checks on items. A check is a function of a `Subject`, with an entry in the catalogue and a line here."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from tertium.quality.checks import alignment, language, meaning, structure, surface
from tertium.quality.subject import Flag, Subject

SOURCE, TRANSLATION, REWORDING = "source", "translation", "rewording"
_ALL, _DERIVED = (SOURCE, TRANSLATION, REWORDING), (TRANSLATION, REWORDING)


class ItemCheck(NamedTuple):
    find: Callable[[Subject], Iterable[Flag]]
    applies_to: tuple[str, ...]
    # A row that an earlier check excluded gets nothing from this one: a misaligned row is dissimilar too.
    only_on_sound_rows: bool = False


ITEM_CHECKS = {
    "unresolved_item": ItemCheck(lambda _: (), _ALL),  # only the reader can see it, and marks the item itself
    "duplicate_id": ItemCheck(structure.duplicate_id, _ALL),
    "missing_item": ItemCheck(structure.missing_item, _DERIVED),
    "extra_item": ItemCheck(structure.extra_item, _DERIVED),
    "empty_text": ItemCheck(structure.empty_text, _ALL),
    "collapsed_pair": ItemCheck(structure.collapsed_pair, _ALL),
    "labels_inverted": ItemCheck(structure.labels_inverted, (SOURCE,)),
    "label_mismatch": ItemCheck(structure.label_mismatch, _DERIVED),
    "untranslated": ItemCheck(language.untranslated, (TRANSLATION,)),
    "unchanged_rewording": ItemCheck(language.unchanged_rewording, (REWORDING,)),
    "wrong_language": ItemCheck(language.wrong_language, _ALL),
    "misaligned": ItemCheck(alignment.misaligned, _DERIVED),
    "degenerate_text": ItemCheck(surface.degenerate_text, _ALL, True),
    "roles_swapped": ItemCheck(meaning.roles_swapped, _DERIVED, True),
    "low_similarity": ItemCheck(meaning.low_similarity, _DERIVED, True),
    "contrast_changed": ItemCheck(meaning.contrast_changed, _DERIVED, True),
}
NEED_EMBEDDER = ("misaligned", "roles_swapped", "low_similarity", "contrast_changed")
