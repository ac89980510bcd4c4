"""An audit's published results, for Python."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from tertium.audit.answers.sentences import statements
from tertium.audit.publishing import history
from tertium.audit.publishing.card import CardSettings, model_cards
from tertium.audit.publishing.changes import CHANGES, Changes
from tertium.audit.publishing.snapshot import Snapshot
from tertium.core.errors import InputError, suggest
from tertium.core.schema import LazyFrames, to_pandas
from tertium.registry import KINDS, STUDIES, TABLES, VIEWS
from tertium.store.output import Output

from . import querying

_SCHEMAS = {schema.name: schema for schema in (*TABLES, *VIEWS)}


class Results:
    """The results in an output folder. `tertium.run` and `tertium.open` return one.

    It reads the folder when it is asked, so after another run it gives that run's tables.

    Attributes:
        problems: Why the run that returned it failed: a failed step, a block, `gate`, `fail_on` or `require`.
    """

    def __init__(self, folder: str | Path, problems: Sequence[str] = (), audit: bytes | None = None) -> None:
        self.problems, self._output, self._audit = list(problems), Output(str(folder)), audit
        if not self._output.warehouse.exists():
            raise InputError(f"There are no results in {folder}.\nGive the `output` folder of an audit that has run.")

    @property
    def passed(self) -> bool:
        """Whether the run had no problem, as when `tertium run` exits with 0."""
        return not self.problems

    @property
    def folder(self) -> Any:
        return self._output.root

    @property
    def tables(self) -> list[str]:
        """The names of the tables and views."""
        return sorted({*_SCHEMAS, *self._stored})

    def table(self, name: str) -> pd.DataFrame:
        """One of the warehouse's tables or views."""
        if name not in self.tables:
            raise InputError(f"`{name}` is not a table.\n{suggest(name, self.tables)}")
        return to_pandas(self._arrow(name))

    def sql(self, query: str) -> pd.DataFrame:
        """The result of one SELECT, or of the saved query of that name."""
        return to_pandas(querying.query(self._output.warehouse, query))

    @property
    def answers(self) -> pd.DataFrame:
        """The findings in sentences, one row for each model, dataset and language."""
        frames = LazyFrames(self._arrow)
        headings = (statements(k.measure.tables.rows(frames), k.presentation, k.measure.noun) for k in KINDS)
        said = (each for by_heading in headings for own in by_heading.values() for each in own)
        return pd.DataFrame(said, columns=["model", "dataset", "language", "text"])

    @property
    def charts(self) -> list[str]:
        """The names of the charts that these results have."""
        return list(self._drawings())

    def chart(self, name: str) -> Any:
        """One of the report's charts, as an Altair chart. Those of several datasets or models are stacked."""
        from tertium.report.charts import stacked

        drawings = self._drawings()
        if name not in drawings:
            raise InputError(f"These results have no chart `{name}`.\n{suggest(name, drawings)}")
        return stacked(drawings[name])

    def card(self, model: str | None = None, *, metadata: bool = False) -> str:
        """A model card's section on bias, in Markdown.

        Args:
            model: The model's name. By default every model's section, one after another.
            metadata: Start with the results as YAML metadata for the Hugging Face hub. It needs one model.
        """
        cards = model_cards(LazyFrames(self._arrow), KINDS, self._card_settings())
        if not cards:
            raise InputError(f"These results hold only studies.\nTheir findings are in {self._output.model_card}.")
        if model is not None and model not in cards:
            raise InputError(f"`{model}` is not one of the audited models.\n{suggest(model, cards)}")
        chosen = list(cards.values()) if model is None else [cards[model]]
        if metadata and len(chosen) > 1:
            raise InputError(f"Metadata is for one model.\nName one of: {', '.join(cards)}.")
        return "".join(card.metadata * metadata + card.text for card in chosen)

    def pack(self, path: str | Path, *, item_text: bool = True) -> None:
        """Write the evidence for an auditor as one zip file. `tertium.verify` recomputes the cards from it.

        Args:
            path: The file to write. It must not exist.
            item_text: Whether it holds the items' texts and the models' replies.
        """
        from tertium.evidence.pack import write_pack

        self.card()  # it raises if there is none
        write_pack(Path(path), self._arrow, self._card_settings(), self._audit, item_text=item_text)

    def diff(self, earlier: "Results | str | Path | int | None" = None, later: int | None = None) -> pd.DataFrame:
        """The figures and answers that have changed, each with its cause.

        Args:
            earlier: Other results or their folder, or the number of a publication here. By default the last but one.
            later: The number of a publication here. By default the last.

        Returns:
            One row for each. `attrs["causes"]` lists every change of the inputs, and `attrs["summary"]` is a few lines.
        """
        stored = history.stored(self._output)
        if earlier is None:
            before = [number for number in stored if number < (later or max(stored, default=0))]
            if not before:
                raise InputError(f"{self.folder} has no earlier publication to compare with.\nName another folder.")
            earlier = max(before)
        if isinstance(earlier, int):
            then, since = self._snapshot(earlier), f"publication {earlier}"
        else:
            other = earlier if isinstance(earlier, Results) else Results(earlier)
            then, since = other._snapshot(None), str(other.folder)
        changes = Changes.between(then, self._snapshot(later))
        found = CHANGES.frame(changes.rows)
        found.attrs |= {"causes": changes.causes, "summary": "\n".join(changes.in_short(since))}
        return found

    def __repr__(self) -> str:
        return "\n".join([f"Results in {self.folder}", *self.problems, *self._sentences()])

    def _repr_html_(self) -> str:
        from tertium.report.frame import render_template

        drawings = self._drawings()
        shown = [each for kind in KINDS for each in drawings.get(kind.prefix + "bias", {}).values()]
        values = {"results": self, "sentences": self._sentences(), "drawings": shown, "charts": list(drawings)}
        return render_template(Path(__file__).with_name("results.html.j2"), values)

    def _sentences(self) -> list[str]:
        summary = json.loads(self._output.summary.read_text(encoding="utf-8")) if self._output.summary.exists() else {}
        own = [f"On {dataset}: {text}" for dataset, text in self.answers[["dataset", "text"]].to_numpy()]
        return own + [answer["text"] for answer in summary.get("studies", ())]

    @cached_property
    def _stored(self) -> list[str]:
        return querying.query(self._output.warehouse, "SHOW TABLES")["name"].to_pylist()

    def _arrow(self, name: str) -> pa.Table:
        """A table that an earlier release did not write is empty, and such a column is null."""
        stored = [querying.query(self._output.warehouse, f'FROM "{name}"')] if name in self._stored else []
        return _SCHEMAS[name].concat(stored) if name in _SCHEMAS else stored[0]

    def _drawings(self) -> dict[str, dict[str, Any]]:
        from tertium.audit.answers.report.documents import kind_charts

        frames = LazyFrames(self._arrow)
        parts = [*(kind_charts(kind, frames) for kind in KINDS), *(study.charts(frames) for study in STUDIES.values())]
        charts = (each for part in parts for each in part.items())
        drawn = {name: {subject: each for subject, each in own.items() if each} for name, own in charts}
        return {name: own for name, own in drawn.items() if own}

    def _card_settings(self) -> CardSettings:
        try:
            return CardSettings(**json.loads(self._output.card_settings.read_text(encoding="utf-8")))
        except (OSError, ValueError):
            raise InputError(
                f"{self.folder} has no cards, or an earlier release published it.\nRun the audit again. No model runs."
            ) from None

    def _snapshot(self, number: int | None) -> Snapshot:
        if number is None:
            return Snapshot.of(LazyFrames(self._arrow), KINDS)
        stored = history.stored(self._output)
        if number not in stored:
            raise InputError(
                f"{self.folder} has no record of a publication {number}.\n"
                + (f"Choose from: {', '.join(map(str, stored))}." if stored else "Name another folder.")
            )
        return history.load(stored[number])


def open(folder: str | Path = "results") -> Results:
    """Open an audit's stored results.

    Args:
        folder: The audit's `output` folder. The audit file, or the folder that holds audit.toml, will do too.

    Returns:
        The results, with `table`, `sql`, `chart`, `card`, `diff` and `pack`.
    """
    from tertium.audit.config import output_of

    path = Path(folder) / "audit.toml" if Path(folder).is_dir() else Path(folder)
    is_audit = path.is_file() and not (Path(folder) / "warehouse.duckdb").exists()
    return Results(output_of(path) if is_audit else folder)
