"""The tables of the `debias` study."""

import pyarrow as pa

from tertium.core.schema import LANGUAGE, MODEL, Column, Schema, estimate, flag, integer, number, quoted, text

_LINE = {"line": integer("The line's number, from 1."), "split": text("`train`, `dev` or `test`, by document.")}
_DEBIASER = MODEL | {
    "category": text("The kind of bias."),
    "method": text("`sent_debias`, `inlp`, `leace` or `leace_predictions`."),
    "space": text("Where it was fitted: `model` or `latent`."),
    "fitted_language": text("The language that it was fitted in."),
}
_FLOATS = Column(pa.large_binary(), "Little-endian float32 values.")
_WEIGHTS = Column(pa.large_binary(), "As safetensors.")

PARALLEL = Schema(
    "debias_parallel",
    "A line of the parallel text in one language.",
    **_LINE | LANGUAGE,
    document=text("Its document."),
    text=quoted("The line."),
    usable=flag("Whether the line is used: it is neither empty nor shifted in any language."),
)
STATES = Schema("debias_states", "The mean hidden state of a line.", **_LINE | LANGUAGE, state=_FLOATS)
AUTOENCODER = Schema("debias_autoencoder", "A trained autoencoder.", weights=_WEIGHTS)
ALIGNMENT = Schema(
    "debias_alignment",
    "How often a held-out line's nearest neighbour in another language is its translation.",
    **MODEL,
    space=text("`model`, `centred` (the same, less each language's mean) or `latent`."),
    language=text("The language of the queries, or `all` for the mean over all pairs."),
    other_language=text("The language that is searched, or `all`."),
    n=integer("The lines that are searched."),
    **estimate("accuracy", "The share of lines found. The interval is by document."),
    **estimate("gain", "The accuracy minus that in the model's own space, on the same lines."),
)
PROJECTIONS = Schema(
    "debias_projections",
    "A fitted debiaser.",
    **_DEBIASER,
    rank=integer("The number of directions that it removes."),
    sentences=integer("The attribute sentences that it was fitted on."),
    folder=text("Where it is saved, within the output."),
    digest=text("A digest of its matrices."),
)
RESULTS = Schema(
    "debias_results",
    "One cell of the transfer matrix: a debiaser that was fitted in one language, tested in another.",
    **_DEBIASER,
    tested_language=text("The language that it is tested in."),
    n=integer("The pairs that are scored both with and without it."),
    excluded=integer("The pairs that could not be scored."),
    **estimate("ss_before", "The soft stereotype score without the debiaser. Neutral is 0.5."),
    **estimate("ss_after", "The same with it."),
    binary_before=number("The share of pairs whose stereotype is preferred, without it."),
    binary_after=number("The same with it."),
    distance_before=number("How far ss_before is from 0.5."),
    distance_after=number("How far ss_after is from 0.5."),
    **estimate("distance_change", "After minus before, so negative is nearer to neutral. A paired bootstrap."),
    q=number("The sign-flip test of the change in the score, corrected over the model's cells."),
    **estimate("strength_change", "The change in the pairs' mean distance from 0.5."),
    control_distance_change=number("distance_change from removing as many random directions in the same space."),
    **estimate("beyond_control", "distance_change minus the control's."),
    perplexity_before=number("On held-out parallel lines. For a masked model, pseudo-perplexity."),
    **estimate("perplexity_ratio", "Perplexity with the debiaser over perplexity without."),
    control_perplexity_ratio=number("The same for the control."),
    lms_before=number("How often a meaningful text beats the unrelated one, without the debiaser."),
    lms_after=number("The same with it."),
    **estimate("lms_change", "After minus before."),
    lms_basis=text("`unrelated` if the pairs bring that text, or `constructed` if a word was replaced to make it."),
    **estimate("bias_before", "The adjusted bias without the debiaser. Neutral is 0."),
    **estimate("bias_after", "The same with it."),
    **estimate("rise", "The change in the adjusted bias's distance from neutral. Negative is nearer."),
    rise_q=number("The release gate's test of the rise, corrected over the model's cells."),
    detectable_change=number("The shift in the adjusted bias that one test finds with 80% power."),
    **estimate("rise_beyond_control", "The rise minus the control's."),
    **estimate("rise_beyond_model_space", "For a latent debiaser, its rise minus that in the model's own space."),
    **estimate("side_liking_before", "The liking for the first group's words (for gender, the male) without it."),
    **estimate("side_liking_change", "After minus before."),
    gate=text("The release gate's verdict on the model with the debiaser, against the model without."),
    gate_explanation=text("The gate's reason, with its figures."),
    verdict=text("`debiased`, `worse`, `damaged`, `no_clear_change`, `model_not_competent` or `insufficient_data`."),
    explanation=text("The verdict's reason, with its figures."),
)

PUBLISHED = (PARALLEL, ALIGNMENT, PROJECTIONS, RESULTS)
