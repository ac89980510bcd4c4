"""An audit's published results, for Python."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from tertium.audit.answers.scorecard import Scorecard
from tertium.audit.answers.sentences import Statement, statements
from tertium.audit.publishing import history
from tertium.audit.publishing.card import CardSettings, model_cards
from tertium.audit.publishing.changes import CHANGES, Changes
from tertium.audit.publishing.snapshot import Snapshot
from tertium.core.errors import InputError, suggest
from tertium.core.progress import notice
from tertium.core.schema import LazyFrames, Schema, to_pandas
from tertium.engine.provenance import PROVENANCE, with_secrets_hidden
from tertium.files.decoding import decode
from tertium.registry import KINDS, STUDIES, TABLES, VIEWS
from tertium.store import publications
from tertium.store.output import Output, Step

from . import querying, standing

_SCHEMAS = {schema.name: schema for schema in (*TABLES, *VIEWS)}
_STALE = "**These results are stale: the audit's settings, its inputs or Tertium's method have changed since.**\n\n"


class Results:
    """The results in an output folder. `tertium.run` and `tertium.open` return one.

    It reads the folder when it is asked, so after another run it gives that run's tables. It prints a notice when it
    gives results that are stale, or that lack a part.
    """

    def __init__(
        self, folder: str | Path, problems: Sequence[str] | None = None, audit: Path | str | None = None
    ) -> None:
        """`problems` are those of the run that has just ended. `audit` is the audit file, or else its text."""
        self._output, self._run_problems, self._has_warned = Output(str(folder)), problems, False
        if not self._output.warehouse.exists():
            raise InputError(f"There are no results in {folder}.\nGive the `output` folder of an audit that has run.")
        self._audit = audit.absolute() if isinstance(audit, Path) else audit or standing.audit_file_of(folder)
        self._mark = None if problems is None else standing.publication_mark(self._output)

    @property
    def problems(self) -> list[str]:
        """Why they do not pass: they are stale, a step failed, a check blocked, or a condition of the run was unmet."""
        problems = standing.gaps(self._output) if self._run_problems is None else self._run_problems
        return list(filter(None, [self._why_stale(), *problems]))

    @property
    def passed(self) -> bool:
        """Whether they are current and have no problem, as when `tertium run` exits with 0."""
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
        if name not in _SCHEMAS and name not in self._stored:
            raise InputError(f"`{name}` is not a table.\n{suggest(name, self.tables)}")
        self._warn_once()
        with self._frames() as frames:
            return frames[name]

    def sql(self, query: str) -> pd.DataFrame:
        """The result of one SELECT, or of the saved query of that name."""
        table = querying.query(self._output.warehouse, query)
        self._warn_once()
        return to_pandas(table)

    @property
    def answers(self) -> pd.DataFrame:
        """The findings in sentences, one row for each model, dataset and language."""
        self._warn_once()
        return pd.DataFrame(self._statements(), columns=["model", "dataset", "language", "text"])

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
        self._warn_once()
        return stacked(drawings[name])

    def card(self, model: str | None = None, *, metadata: bool = False) -> str:
        """A model card's section on bias, in Markdown.

        Args:
            model: The model's name. By default every model's section, one after another.
            metadata: Start with the results as YAML metadata for the Hugging Face hub. It needs one model.
        """
        with self._frames() as frames:
            cards = model_cards(frames, KINDS, self._card_settings())
        if not cards:
            raise InputError(f"These results hold only studies.\nTheir findings are in {self._output.model_card}.")
        if model is not None and model not in cards:
            raise InputError(f"`{model}` is not one of the audited models.\n{suggest(model, cards)}")
        chosen = list(cards.values()) if model is None else [cards[model]]
        if metadata and len(chosen) > 1:
            raise InputError(f"Metadata is for one model.\nName one of: {', '.join(cards)}.")
        self._warn()
        # The notice does not go where the card is pasted.
        mark = _STALE if isinstance(self._audit, Path) and standing.why_stale(self._audit) else ""
        return "".join(card.metadata * metadata + card.text.replace("\n\n", f"\n\n{mark}", 1) for card in chosen)

    def pack(self, path: str | Path, *, item_text: bool | None = None) -> None:
        """Write the evidence for an auditor as one zip file. `tertium.verify` recomputes the cards from it.

        Args:
            path: The file to write. It must not exist.
            item_text: Whether it holds the items' texts and the models' replies. By default as the report does.
        """
        from tertium.evidence.pack import write_pack

        if why := self._why_stale():
            raise InputError(why if self._audit is None else f"{why}\nUse `tertium run` first.")
        audit = decode(self._audit.read_bytes(), self._audit) if isinstance(self._audit, Path) else self._audit
        assert audit is not None
        if item_text is None:
            report = self._output.header(Step("report"))
            item_text = bool(report and report.inputs["item_text"])
        stored = querying.every_table(self._output.warehouse)
        tables = {schema.name: _in_todays_columns(schema, stored.get(schema.name)) for schema in TABLES}
        write_pack(Path(path), tables, self._card_settings(), audit, item_text=item_text)
        standing.warn(None, self._output)
        notice(f"Wrote {path}, {'with' if item_text else 'without'} the items' texts. Check it: tertium verify {path}")

    def diff(self, earlier: "Results | str | Path | int | None" = None, later: int | None = None) -> pd.DataFrame:
        """The figures and answers that have changed, each with its cause.

        Args:
            earlier: Other results or their folder, or the number of a publication here. By default the last but one.
            later: The number of a publication here. By default the last.

        Returns:
            One row for each. `attrs["causes"]` lists every change of the inputs, and `attrs["summary"]` is a few lines.
        """
        stored = publications.stored(self._output)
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
        frame = CHANGES.frame(changes.rows)
        frame.attrs |= {"causes": changes.causes, "summary": "\n".join(changes.in_short(since))}
        return frame

    def __repr__(self) -> str:
        return "\n".join([f"Results in {self.folder}", *self.problems, *self._sentences()])

    def _repr_html_(self) -> str:
        from tertium.report.frame import render_template

        drawings = self._drawings()
        shown = [drawing for kind in KINDS for drawing in drawings.get(kind.prefix + "bias", {}).values()]
        values = {"results": self, "sentences": self._sentences(), "drawings": shown, "charts": list(drawings)}
        with self._frames() as frames:
            card = Scorecard.of({kind: kind.measure.tables.rows(frames) for kind in KINDS})
        return render_template(Path(__file__).with_name("results.html.j2"), values | {"card": card})

    def _sentences(self) -> list[str]:
        summary = json.loads(self._output.summary.read_text(encoding="utf-8")) if self._output.summary.exists() else {}
        sentences = [f"On {statement.dataset}: {statement.text}" for statement in self._statements()]
        return sentences + [answer["text"] for answer in summary.get("studies", ())]

    def _statements(self) -> list[Statement]:
        with self._frames() as frames:
            headings = [statements(k.measure.tables.rows(frames), k.presentation, k.measure.noun) for k in KINDS]
        return [statement for by_heading in headings for section in by_heading.values() for statement in section]

    def _why_stale(self) -> str | None:
        if self._mark and self._mark != standing.publication_mark(self._output):
            return f"Another run has published in {self.folder} since the one that returned these results."
        if isinstance(self._audit, Path):
            return standing.why_stale(self._audit)
        return standing.UNKNOWN_AUDIT if self._audit is None else None

    def _warn(self) -> None:
        self._has_warned = True
        standing.warn(self._why_stale(), self._output)

    def _warn_once(self) -> None:
        if not self._has_warned:
            self._warn()

    @cached_property
    def _stored(self) -> list[str]:
        return querying.query(self._output.warehouse, "SHOW TABLES")["name"].to_pylist()

    @contextmanager
    def _frames(self) -> Iterator[LazyFrames]:
        """The tables of one publication, which are read on demand inside the block."""
        with querying.table_reader(self._output.warehouse) as read:
            yield LazyFrames(
                lambda name: _in_todays_columns(_SCHEMAS[name], read(name)) if name in _SCHEMAS else read(name)
            )

    def _drawings(self) -> dict[str, dict[str, Any]]:
        from tertium.audit.report.documents import kind_charts

        with self._frames() as frames:
            parts = [kind_charts(kind, frames) for kind in KINDS] + [study.charts(frames) for study in STUDIES.values()]
        charts = (chart for part in parts for chart in part.items())
        drawn = {
            name: {subject: drawing for subject, drawing in by_subject.items() if drawing}
            for name, by_subject in charts
        }
        return {name: by_subject for name, by_subject in drawn.items() if by_subject}

    def _card_settings(self) -> CardSettings:
        try:
            return CardSettings(**json.loads(self._output.card_settings.read_text(encoding="utf-8")))
        except (OSError, ValueError):
            raise InputError(
                f"{self.folder} has no cards, or an earlier release published it.\nRun the audit again. No model runs."
            ) from None

    def _snapshot(self, number: int | None) -> Snapshot:
        if number is None:
            with self._frames() as frames:
                return Snapshot.of(frames, KINDS)
        stored = publications.stored(self._output)
        if number not in stored:
            raise InputError(
                f"{self.folder} has no record of a publication {number}.\n"
                + (f"Choose from: {', '.join(map(str, stored))}." if stored else "Name another folder.")
            )
        return history.load(stored[number])


def _in_todays_columns(schema: Schema, stored: pa.Table | None) -> pa.Table:
    """A table that an earlier release did not write is empty, and such a column is null."""
    table = schema.concat([] if stored is None else [stored])
    return with_secrets_hidden(table) if schema is PROVENANCE else table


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
    return Results(output_of(path), audit=path) if is_audit else Results(folder)
