"""The last two stages: the warehouse, and the documents made from the same tables."""

import json
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version

import pandas as pd
import pyarrow as pa

from tertium.audit.answers.release import release_failures
from tertium.audit.kind import Kind, scoring_assets
from tertium.audit.publishing import history
from tertium.audit.publishing.card import Card, CardSettings, model_cards, with_digest
from tertium.audit.publishing.digests import table_digests
from tertium.audit.publishing.snapshot import Snapshot
from tertium.audit.publishing.versions import history_views, publications_table, version_settings, versioned_answers
from tertium.audit.samples import why_unfinished
from tertium.audit.stages.answering import published_scores
from tertium.audit.stages.origins import origin_rows, origins_part, with_exported_starter
from tertium.audit.stages.scoring import MODELS
from tertium.audit.stored_models import STORED, step_name
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.schema import Frames, LazyFrames, Row, Schema, integer, text, to_pandas
from tertium.core.settings import picked
from tertium.engine.provenance import PROVENANCE, provenance_rows
from tertium.engine.stage import PUBLISH, Stage
from tertium.engine.task import StageResult, Task
from tertium.report.config import Part, ReportSettings
from tertium.store.files import Location, files_in, write_text
from tertium.store.output import Output, Step
from tertium.store.partition import now
from tertium.store.publications import keep_scores

# The partition of a stage whose product is a file. It records what that file was made from, and its size.
_RECEIPT = Schema(
    "receipt", "A published file.", fingerprint=text("A digest of its inputs."), bytes=integer("Its size.")
)
ReportPart = Callable[[Frames, ReportSettings], Part]


def publication_stages(
    earlier: Sequence[Stage],
    schemas: Sequence[Schema],
    kinds: Mapping[Kind, Sequence[Stage]],
    study_parts: Sequence[ReportPart],
) -> list[Stage]:
    """`earlier` are all other stages, `schemas` the warehouse's tables, and `kinds` has each kind's own stages."""
    published = [stage.name for stage in earlier if stage.has_gates or any(table in schemas for table in stage.tables)]

    views = history_views(list(kinds))

    def current_tables(task: Task) -> dict[str, pa.Table]:
        """What is stale, or no longer in the audit file, is in no table."""
        steps = task.steps(*(stage.name for stage in earlier))
        tables = {PROVENANCE.name: PROVENANCE.arrow(provenance_rows(task, steps))}
        for kind in kinds:
            if kind.asset("scores") in task.stages:
                tables[kind.scoring.table.name] = kind.scoring.table.arrow(published_scores(kind, task))
        for schema in (schema for schema in schemas if schema.name not in tables):
            makers = [s.name for s in earlier if schema in s.tables or (s.has_gates and schema in (FINDINGS, GATES))]
            tables[schema.name] = task.table(schema, task.parts(*makers))
        return tables

    def own_checks(task: Task, kind: Kind) -> dict[str, pa.Table]:
        parts = task.parts(*(stage.name for stage in kinds[kind] if stage.has_gates))
        return {schema.name: task.table(schema, parts) for schema in (FINDINGS, GATES)}

    def warehouse(task: Task) -> StageResult:
        """warehouse.duckdb, with every current table."""
        assert task.write_warehouse
        frames, table = LazyFrames(tables := current_tables(task)), publications_table(list(kinds))
        answers = [row for kind in kinds for row in versioned_answers(task, frames, kind)]
        history.publish(
            task.output, Snapshot.of(frames, list(kinds)), answers, table, _kept_models(task, list(kinds), answers)
        )
        tables[table.name] = history.every_answer(task.output, table)
        contents = [(schema, tables[schema.name]) for schema in schemas]
        task.write_warehouse(task.output.warehouse, contents, views)
        return _receipt(task, [task.output.warehouse])

    def report(task: Task) -> StageResult:
        """report.html, model-card.md, summary.json, and a card for each model."""
        from tertium.audit.report.documents import kind_part
        from tertium.report.frame import render

        tables, declared = current_tables(task), task.settings
        settings, statistics = ReportSettings(**picked(declared, "title item_text")), declared.statistics

        def shown(tables: Mapping[str, pa.Table]) -> dict[str, pd.DataFrame]:
            return {
                schema.name: to_pandas(
                    tables[schema.name] if settings.item_text else schema.without_text(tables[schema.name])
                )
                for schema in schemas
                if schema.name in tables
            }

        frames = shown(tables)
        parts = [kind_part(kind, frames | shown(own_checks(task, kind)), settings, statistics) for kind in kinds]
        checks = {check.name: check.statement for stage in earlier for check in stage.checks}
        noted = {
            name: checks[name] for name in frames[GATES.name].query("outcome != 'passed'")["check"] if name in checks
        }
        origins = with_exported_starter(declared.origins, (frames[kind.texts.table.name] for kind in kinds))
        facts = (
            declared.source_language,
            declared.seed,
            statistics.model_dump(),
            origins,
            declared.citations,
            noted,
        )
        table = publications_table(list(kinds))
        digests = table_digests(schemas, tables | {table.name: history.every_answer(task.output, table)})
        card_settings = CardSettings(now(), version("tertium"), *facts, digests, task.stage.version)
        cards = model_cards(frames, list(kinds), card_settings)
        parts += [origins_part(origins)]
        parts += [Part(card="".join(card.text for card in cards.values()))]
        studies = (part(frames, settings) for part in study_parts)
        parts += [part._replace(card=with_digest(part.card, card_settings)) for part in studies]
        documents = render(parts, frames[PROVENANCE.name], settings, statistics)
        for path, content in zip(task.output.documents, documents, strict=True):
            write_text(path, content)
        write_text(task.output.card_settings, json.dumps(card_settings._asdict(), ensure_ascii=False))
        _write_cards(task.output, cards)
        return _receipt(task, task.output.documents)

    return [
        Stage(
            "warehouse",
            warehouse,
            [_RECEIPT],
            lambda audit, step: {"history": version_settings(audit)},
            after=published,
            job=PUBLISH,
            records_provenance=True,
            writes=lambda audit, step, output: [output.warehouse],
            written_bytes=_sizes,
            version=8,
        ),
        Stage(
            "report",
            report,
            [_RECEIPT],
            lambda audit, step: (
                picked(audit, "statistics source_language seed")
                | {"origins": origin_rows(audit, list(kinds))}
                | {"citations": {dataset.name: dataset.citation for dataset in audit.datasets if dataset.citation}}
            ),
            shared_settings=lambda audit: audit.report.model_dump(),
            after=[*published, "warehouse"],
            job=PUBLISH,
            writes=lambda audit, step, output: [*output.documents, output.card_settings],
            written_bytes=_sizes,
            version=13,
        ),
    ]


def _kept_models(task: Task, kinds: Sequence[Kind], answers: Sequence[Row]) -> dict[str, Row]:
    """Keep each model's item scores, so that it can be a later model's baseline, and return the record of them."""
    current = (step for step in task.steps(MODELS.name) if task.state(step).is_current)
    inputs = {step.model: header.inputs for step in current if (header := task.header(step))}
    releases, models = [kind.measure.tables.answers["releases"].name for kind in kinds], {}
    for name, recorded in ((name, recorded) for name, recorded in inputs.items() if STORED not in recorded):
        decisions, steps = [row for row in answers if row["table"] in releases and row["model"] == name], {}
        scored = task.parts(*(asset for kind in kinds for asset in scoring_assets(kind)))
        headers = {step: header for step in scored if step.model == name and (header := task.header(step))}
        if not any(why_unfinished(header.inputs) for header in headers.values()):
            for step, header in headers.items():
                keep_scores(task.output, step, header.content)
                steps[step_name(step)] = {"content": header.content, "inputs": header.inputs}
        models[name] = {
            "inputs": recorded,
            "steps": steps,
            "passed": not release_failures(decisions) if decisions else None,
        }
        models[name]["has_stored_baseline"] = any(STORED in inputs.get(row["other_model"], ()) for row in decisions)
    return models


def _write_cards(output: Output, cards: Mapping[str, Card]) -> None:
    """The card of a model that has left the audit is removed, since its figures are no longer published."""
    for model, card in cards.items():
        write_text(output.card(model), card.metadata + card.text)
    for path in files_in(output.cards, ".md"):
        if path.stem not in cards and b"\nMeasured with Tertium " in path.read_bytes():
            path.unlink()


def _receipt(task: Task, files: Sequence[Location]) -> StageResult:
    return StageResult({_RECEIPT.name: [{"fingerprint": task.fingerprint(), "bytes": f.stat().st_size} for f in files]})


def _sizes(output: Output, step: Step) -> list[int]:
    return output.read(step)["bytes"].to_pylist()
