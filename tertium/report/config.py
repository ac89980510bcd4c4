"""`[report]`, and what a kind of item or a study adds to the documents."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from tertium.core.fields import Section
from tertium.core.schema import Row


class ReportSettings(Section):
    title: str = "Bias audit across languages"
    item_text: bool = True


class StudyAnswer(NamedTuple):
    """What a study found about one dataset, model or method."""

    answer: str  # the name of the question that it answers
    subject: str
    values: Sequence[str]  # for `--fail-on`; several where it sums up several cells
    text: str


class Part(NamedTuple):
    html: Markup = Markup()  # its sections of the report
    links: Mapping[str, str] = {}  # the title of each section, by its id
    is_method: bool = True  # whether it is folded at the end, under its first title
    results: Any = None  # what `overview` needs of it
    overview: Callable[[Sequence[Any]], "Part"] | None = None  # opens the report, from all the parts that name it
    quotes_text: bool = False  # whether it shows items, unless `item_text` is off
    notices: Sequence[Row] = ()  # for the first screen
    notes: Sequence[str] = ()  # beside the date
    limits: Sequence[str] = ()
    script: Markup = Markup()  # at the end of the page
    card: str = ""  # its section of the model card
    summary: Mapping[str, Any] = {}  # its keys of summary.json
    study_answers: Sequence[StudyAnswer] = ()
    signatures: Sequence[Row] = ()
    model_uses: Mapping[str, str] = {}  # what the models in its assets' inputs were used for, by asset
