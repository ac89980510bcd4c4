"""The tables of findings and of the gate's decisions."""

from tertium.core.schema import DATASET, ITEM_KEY, LANGUAGE, STUDY, VARIANT, Schema, integer, quoted, text

FINDINGS = Schema(
    "findings",
    "One problem with an item, or with a whole language where item_id is null.",
    **ITEM_KEY,
    check=text("The check that found it."),
    severity=text("`error`: left out of estimates, and counted. `warning`: kept, but not faithful. Or `info`."),
    detail=quoted("What was found."),
    source_id=text("For a misaligned item, the source item that it probably translates."),
    model=text("The model, where the problem is with one model's scores."),
    **STUDY,
)

GATES = Schema(
    "gates",
    "The decision of one check on one dataset in one language and wording.",
    **DATASET | LANGUAGE | VARIANT,
    model=text("The model, for a check on scores."),
    stage=text("`ingestion`, `translation`, `scoring`, `aggregation` or `study`."),
    check=text("The check."),
    outcome=text("`passed`, `blocked`, `warned`, `waived`, `not_checked` or `off`."),
    flagged=integer("The rows that the check flagged."),
    total=integer("The rows that it looked at."),
    examples=text("Some flagged ids."),
    detail=quoted("Why it did not pass."),
    waiver=text("The reason that the audit file gives for waiving it."),
    **STUDY,
)
