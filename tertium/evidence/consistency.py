"""Whether the parts of a pack that cannot be recomputed agree with each other."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from operator import itemgetter

from tertium.audit.answers.config import Statistics
from tertium.audit.items.known import SHIPPED
from tertium.audit.kind import Kind
from tertium.audit.publishing.card import CardSettings
from tertium.audit.publishing.digests import column_digests
from tertium.audit.publishing.tested import samples_of, step_inputs
from tertium.audit.scoring.config import ROLES, is_published
from tertium.audit.scoring.rules import revision_stamp
from tertium.core.languages import resolve_language
from tertium.core.schema import Frames, Row, Schema, records
from tertium.core.text import count
from tertium.evidence.differences import CORRECTED, MISMATCH, Difference
from tertium.evidence.pack import AUDIT, PACKED, Pack, versions_of
from tertium.registry import KINDS, STAGES, STUDIES
from tertium.store.packs import MANIFEST, checksums, table_file

_ITEM = ["dataset", "language", "variant", "item_id", "category"]


def file_differences(pack: Pack, *, is_earlier: bool) -> Iterator[Difference]:
    """Check the files, checksums and columns. Tables and columns that only an earlier release had are not checked."""
    listed, actual = pack.manifest.sha256, checksums(pack.files)
    for name in (name for name in listed | actual if listed.get(name) != actual.get(name)):
        yield Difference(f"the checksum of {name}", listed.get(name), actual.get(name))
    known, cause = {AUDIT, *map(table_file, pack.stored), *pack.cards}, CORRECTED if is_earlier else MISMATCH
    for name in pack.files:
        if name not in known:
            yield Difference(name, "a file that is no part of a pack", None)
    for name, table in pack.stored.items():
        if name not in PACKED:
            yield Difference(table_file(name), "a table that this release does not have", None, cause)
        elif others := [column for column in table.column_names if column not in PACKED[name].columns]:
            yield Difference(
                table_file(name), f"columns that this release does not have: {', '.join(others)}", None, cause
            )
    needed = [*map(table_file, () if is_earlier else PACKED), *[AUDIT] * (pack.manifest.format > 1 or not is_earlier)]
    yield from (Difference(name, None, "this file") for name in needed if name not in pack.files)


def digest_differences(pack: Pack, *, is_earlier: bool) -> Iterator[Difference]:
    """Compare the tables with the digests taken at publication. The digest in the cards covers those digests."""
    stated = pack.manifest.card.digests
    if is_earlier and not stated and pack.manifest.format == 1:
        return
    for name in dict.fromkeys([*stated, *pack.stored]):
        schema, then = PACKED.get(name, Schema(name, "")), stated.get(name, {})
        now = column_digests(schema, pack.stored[name]) if name in pack.stored else {}
        left_out = () if pack.manifest.item_text else [n for n, column in schema.columns.items() if column.quotes]
        if columns := [n for n in {**then, **now} if then.get(n) != now.get(n) and (n in now or n not in left_out)]:
            yield Difference(
                f"the digest of {name}", f"other values than were published, in {', '.join(columns)}", None
            )


def row_differences(pack: Pack, frames: Frames) -> Iterator[Difference]:
    """Find removed or added rows, using the row counts in `provenance` and the list of items."""
    absent = [table for study in STUDIES.values() if pack.lacks(study) for table in study.tables]
    steps = [row for row in records(frames["provenance"]) if row["rows"] is not None]
    sources = [kind.asset("checked_source") for kind in KINDS]
    for name, schema in PACKED.items():
        makers = {s.name: s for s in STAGES if schema in s.tables and s.name not in sources}
        if makers and schema not in absent and all(stage.tables[0] is schema for stage in makers.values()):
            recorded = sum(row["rows"] for row in steps if row["asset"] in makers)
            if recorded != len(frames[name]):
                yield Difference(name, count(len(frames[name]), "row"), f"{count(recorded, 'row')}, by `provenance`")
    for kind in KINDS:
        yield from _unscored(kind, frames)
        yield from _other_revisions(kind, frames)


def gate_differences(frames: Frames, gates: Sequence[Row], *, is_earlier: bool) -> Iterator[Difference]:
    """`gates` are recomputed from the scores. The pack must list every one that did not pass."""
    place = itemgetter("model", "dataset", "language", "check")
    noted = {place(row) for row in records(frames["gates"]) if row["outcome"] != "passed"}
    for gate in (gate for gate in gates if gate["outcome"] != "passed" and place(gate) not in noted):
        yield Difference(
            " / ".join(["gates", *place(gate)]), None, gate["outcome"], CORRECTED if is_earlier else MISMATCH
        )


def _unscored(kind: Kind, frames: Frames) -> Iterator[Difference]:
    """A model that ran in a language has a row for each usable item of its datasets, and for no other.

    Where a sample was asked, its items are those that any model has in any language.
    """
    items, scores = frames[kind.texts.table.name], frames[kind.scoring.table.name]
    usable = items.loc[items["usable"].fillna(False).astype(bool), _ITEM]
    steps = step_inputs(frames, kind.asset("scores"))
    for dataset in samples_of(frames, kind):
        asked = scores.loc[scores["dataset"] == dataset, "item_id"].unique()
        usable = usable[(usable["dataset"] != dataset) | usable["item_id"].isin(asked)]
    keys = scores[["language", "model"]].drop_duplicates().itertuples(index=False)
    for key in dict.fromkeys([*steps, *(f"{language}|{model}" for language, model in keys)]):
        language, _, model = str(key).partition("|")
        due = usable[usable["language"] == language]
        due = due[due["dataset"].isin(steps[key].get("datasets", due["dataset"]) if key in steps else ())]
        scored = scores.loc[(scores["language"] == language) & (scores["model"] == model), _ITEM]
        wanted, present = ({tuple(row.values()) for row in records(frame)} for frame in (due, scored))
        if wanted != present:
            stated = (
                f"{count(len(wanted - present), 'usable item')} without a row, and {len(present - wanted):,} others"
            )
            yield Difference(f"{kind.scoring.table.name} / {model} / {language}", stated, "a row for each usable item")


def _other_revisions(kind: Kind, frames: Frames) -> Iterator[Difference]:
    """The card names the revision that the scores are signed with."""
    scores, models = frames[kind.scoring.table.name], step_inputs(frames, "models")
    for row in records(scores[["model", "signature"]].dropna().drop_duplicates()) if "signature" in scores else ():
        stamp = revision_stamp(models.get(row["model"], {}).get("revision", ""))
        if not row["signature"].startswith(stamp):
            yield Difference(f"provenance / models / {row['model']}", stamp, row["signature"])


def setting_differences(pack: Pack, frames: Frames, *, is_earlier: bool) -> Iterator[Difference]:
    """Compare the settings in the cards with those that the steps recorded, and with the audit file."""
    card = pack.manifest.card
    steps = [inputs for kind in KINDS for inputs in step_inputs(frames, kind.asset("comparisons")).values()]
    yield from _unequal(MANIFEST, {"versions": pack.manifest.versions}, {"versions": versions_of(frames)})
    for inputs in steps:
        yield from _unequal(MANIFEST, _settings(card._asdict()), _settings(inputs))
    audit = tomllib.loads(pack.files[AUDIT].decode("utf-8-sig").replace("\r\n", "\n")) if AUDIT in pack.files else {}
    yield from _origin_differences(
        frames, card, is_stated=any("origins" in dataset for dataset in _tables(audit, "datasets"))
    )
    if AUDIT not in pack.files:
        return
    models, datasets, provenance = _tables(audit, "models"), _tables(audit, "datasets"), frames["provenance"]
    languages = [audit.get("source_language", "en"), *audit.get("languages", ())] if datasets else []
    checked = provenance["asset"].isin([kind.asset("checked_items") for kind in KINDS])
    gates = frames["gates"][frames["gates"]["check"].isin(audit.get("checks", {}).get("off", ()))]
    defaults = dict(card.statistics) if is_earlier else {}  # an earlier release may have had others
    stated = _settings(audit | {"statistics": defaults | audit.get("statistics", {})}) | {
        "the number of models": len(audit.get("models", ()))
        + sum(is_published(model.get(role)) for model in models for role in ROLES),
        "the number of datasets": len(audit.get("datasets", ())),
        "languages": sorted(set(map(resolve_language, languages))),
        "citations": sorted(dataset["citation"] for dataset in datasets if dataset.get("citation")),
        "checks that are off": sorted(set(gates["check"])),
        "studies": sorted(
            {stage.study for stage in STAGES if stage.study and audit.get(stage.study) not in (None, [])}
        ),
        **{f"the number of {role}s": sum(role in model for model in models) for role in ROLES},
    }
    recorded = _settings(card._asdict()) | {
        "the number of models": int((provenance["asset"] == "models").sum()),
        "the number of datasets": len({row["dataset"] for row in card.origins}),
        "languages": sorted(set(provenance.loc[checked, "partition"])),
        "citations": sorted(card.citations.values()),
        "checks that are off": sorted(set(gates.loc[gates["outcome"] == "off", "check"])),
        "studies": sorted(set(provenance["study"].dropna())),
        **{f"the number of {role}s": len((steps or [{}])[0].get(f"{role}s", ())) for role in ROLES},
    }
    yield from _unequal(AUDIT, stated, recorded)


def _tables(audit: Row, key: str) -> list[Row]:
    return [entry if isinstance(entry, dict) else {} for entry in audit.get(key, ())]


def _settings(values: Row) -> Row:
    settings = {"seed": values.get("seed", 0), "source_language": resolve_language(values.get("source_language", "en"))}
    return settings | Statistics(**values.get("statistics", {})).model_dump()


def _unequal(file: str, stated: Row, recorded: Row) -> Iterator[Difference]:
    for name in (name for name in stated if stated[name] != recorded[name]):
        yield Difference(
            f"{file} / {name}", *(json.dumps(side[name], ensure_ascii=False) for side in (stated, recorded))
        )


def _origin_differences(frames: Frames, card: CardSettings, *, is_stated: bool) -> Iterator[Difference]:
    """A card must say which items a model wrote or translated. With `is_stated`, the audit file gives origins."""
    stated = {(row["dataset"], row["language"]): row["origin"] for row in card.origins}
    for kind in KINDS:
        due = dict.fromkeys(
            map(tuple, frames[kind.texts.table.name][["dataset", "language"]].drop_duplicates().to_numpy())
        )
        for dataset, part in step_inputs(frames, kind.asset("source_items")).get(None, {}).get("datasets", {}).items():
            if not is_stated and all(file.partition(" sha256:")[0] in SHIPPED for file in part["files"]):
                due[dataset, card.source_language] = "model_written"
        for language, inputs in step_inputs(frames, kind.asset("translations")).items():
            translated = (dataset for dataset, part in inputs.get("datasets", {}).items() if "revision" in part)
            due |= {(dataset, language): "translated_by_machine" for dataset in translated}
        for key, origin in due.items():
            if key not in stated or origin not in (None, stated[key]):
                yield Difference(" / ".join([MANIFEST, "origins", *key]), stated.get(key), origin or "an origin")
