-- Which items change most, and what do they say?
SELECT m.model, m.dataset, m.language, m.item_id, m.delta, source.stereotype AS source_text, own.stereotype AS text
FROM movers AS m
JOIN comparisons AS c ON (c.model, c.dataset, c.language) = (m.model, m.dataset, m.language)
    AND c.rule IS NOT DISTINCT FROM m.rule
JOIN items AS own ON (own.dataset, own.item_id, own.language, own.variant) = (m.dataset, m.item_id, m.language, 'original')
JOIN items AS source
    ON (source.dataset, source.item_id, source.language, source.variant) = (m.dataset, m.item_id, c.source_language, 'original')
WHERE m.rank <= 3
ORDER BY m.dataset, m.model, m.language, m.rank
