"""A step's rows for its sample of the items, from the rounds that have asked them or else from the model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from tertium.audit.items.item import Item
from tertium.audit.items.order import Place
from tertium.audit.kind import Work
from tertium.audit.samples import SAMPLE, samples_in
from tertium.core.hashing import digest
from tertium.core.schema import Row, grouped
from tertium.engine.task import Task

Key = tuple[str, str, str]  # an item's dataset, variant and id
Answered = dict[Key, list[Row]]
_LAST = Place(1)  # of an item that the source lacks

# The cache keeps no failed request, so without these a step would send it again, after the budget is spent.
_answered: dict[str, Answered] = {}


def key_of(item: Item) -> Key:
    return item.dataset, item.variant, item.item_id


def by_item(rows: Sequence[Row]) -> Answered:
    return grouped(rows, "dataset", "variant", "item_id")


def place_of(item: Item, places: Mapping[tuple[str, str], Place]) -> Place:
    return places.get((item.dataset, item.item_id), _LAST)


def basis_of(task: Task) -> str:
    """All that a step's rows depend on, whichever items it asks."""
    inputs = {name: value for name, value in task.inputs().items() if name != SAMPLE}
    upstream = [header.content for step in task.parts(*task.stage.after) if (header := task.header(step))]
    return digest(str(task.output.root), task.step, inputs, upstream)


def answered_in_rounds(task: Task) -> Answered:
    """The rows that the rounds have produced for this step so far. Each round adds to this dict."""
    return _answered.setdefault(basis_of(task), {})


@contextmanager
def keeping_rounds() -> Iterator[None]:
    try:
        yield
    finally:
        _answered.clear()


def in_sample(work: Work, task: Task, items: Sequence[Item]) -> list[bool]:
    samples = samples_in(task.settings)
    places = work.places(task) if samples else {}
    return [item.dataset not in samples or samples[item.dataset].holds(place_of(item, places)) for item in items]


def rows_for(work: Work, task: Task, items: Sequence[Item], part: Sequence[Item]) -> list[Row]:
    """The rows for a part of the step's items."""
    known = _answered.get(basis_of(task), {}) if _answered else {}
    pending = [item for item in part if key_of(item) not in known]
    fresh = work.score(task, items, pending) if pending else []
    return joined_rows(work, known | by_item(fresh), part) if known else fresh


def joined_rows(work: Work, answered: Answered, part: Sequence[Item]) -> list[Row]:
    return work.joined([dict(row) for item in part for row in answered.get(key_of(item), ())])
