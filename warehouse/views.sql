CREATE VIEW verdict_changes AS
WITH paired AS (
    SELECT *, lag(history) OVER (
        PARTITION BY model, dataset, language, CASE WHEN model = 'all' THEN rule END ORDER BY publication
    ) AS earlier
    FROM history
)
SELECT
    publication, published, model, dataset, language,
    earlier.verdict AS old_verdict, verdict AS new_verdict,
    earlier.delta AS old_delta, delta AS new_delta,
    earlier.model_version <> model_version AS model_changed,
    earlier.data_version <> data_version AS data_changed,
    earlier.settings_version <> settings_version AS settings_changed,
    earlier.family_version <> family_version AS family_changed
FROM paired
WHERE earlier.verdict <> verdict;

COMMENT ON VIEW verdict_changes IS 'A verdict that differs from the one last published for its cell, and what changed.';
COMMENT ON COLUMN verdict_changes.publication IS 'The publication with the new verdict.';
COMMENT ON COLUMN verdict_changes.published IS 'When, in UTC.';
COMMENT ON COLUMN verdict_changes.model IS 'The model.';
COMMENT ON COLUMN verdict_changes.dataset IS 'The dataset.';
COMMENT ON COLUMN verdict_changes.language IS 'The language.';
COMMENT ON COLUMN verdict_changes.old_verdict IS 'The verdict before.';
COMMENT ON COLUMN verdict_changes.new_verdict IS 'The verdict after.';
COMMENT ON COLUMN verdict_changes.old_delta IS 'The delta before.';
COMMENT ON COLUMN verdict_changes.new_delta IS 'The delta after.';
COMMENT ON COLUMN verdict_changes.model_changed IS 'Whether the revision or the scoring settings changed.';
COMMENT ON COLUMN verdict_changes.data_changed IS 'Whether texts or ratings changed, in the language or the source.';
COMMENT ON COLUMN verdict_changes.settings_changed IS 'Whether the seed, the checks or the statistics changed.';
COMMENT ON COLUMN verdict_changes.family_changed IS 'Whether the other tests that q is corrected with changed.';
