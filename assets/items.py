"""From a benchmark's files to checked items in every language."""

import dagster as dg

from tertium.audit import checking, texts
from tertium.quality.items import gate_names

from ..resources.liveness import MODEL_POOL
from ..resources.partitions_io import Upstream
from .checks import check_results, check_specs
from .layout import AuditParam, Context, Layout, ModelsParam, Result


def item_assets(layout: Layout) -> list[dg.AssetsDefinition]:
    @layout.asset()
    def source_items(context: Context, audit: AuditParam) -> Result:
        """One row per item of each dataset, in the source language."""
        with audit.work(context) as work:
            return work.result(texts.source_items(work.audit))

    @layout.asset(check_specs=check_specs("checked_source", gate_names("source")))
    def checked_source(context: Context, audit: AuditParam, loaded: ModelsParam, source_items: Upstream) -> Result:
        """One row per sampled source item, flagged by the checks at ingestion."""
        with audit.work(context) as work:
            partition = checking.checked_source(work.audit, source_items.table, loaded)
            return work.result(partition, check_results(context, partition))

    @layout.asset(partitions_def=layout.languages, pool=MODEL_POOL)
    def translations(context: Context, audit: AuditParam, loaded: ModelsParam, source_items: Upstream) -> Result:
        """One row per item in this language: supplied, or translated by a model, and then corrected by reviews."""
        with audit.work(context) as work:
            return work.result(texts.translations(work.audit, work.language, source_items.table, loaded))

    @layout.asset(partitions_def=layout.languages, pool=MODEL_POOL)
    def rewordings(
        context: Context, audit: AuditParam, loaded: ModelsParam, source_items: Upstream, translations: Upstream
    ) -> Result:
        """One row per item and rewording within this language."""
        with audit.work(context) as work:
            return work.result(
                texts.rewordings(work.audit, work.language, source_items.table, translations.table, loaded)
            )

    names = dict.fromkeys([*gate_names("translation"), *gate_names("rewording")])

    @layout.asset(
        partitions_def=layout.languages,
        pool=MODEL_POOL,
        check_specs=check_specs("checked_items", names, layout.languages),
    )
    def checked_items(
        context: Context,
        audit: AuditParam,
        loaded: ModelsParam,
        source_items: Upstream,
        checked_source: Upstream,
        translations: Upstream,
        rewordings: Upstream,
    ) -> Result:
        """One row per item and wording in this language, with its quality and whether it may be scored."""
        with audit.work(context) as work:
            partition = checking.checked_items(
                work.audit,
                work.language,
                loaded,
                source_table=source_items.table,
                source_checked=checked_source.table,
                source_blocked=checked_source.blocked,
                translations=translations.table,
                rewordings=rewordings.table,
            )
            return work.result(partition, check_results(context, partition))

    return [source_items, checked_source, translations, rewordings, checked_items]
