-- What was left out, and why?
SELECT dataset, language, variant, model, "check", count(DISTINCT item_id) AS items, min(item_id) AS example
FROM findings
WHERE severity = 'error' AND item_id IS NOT NULL
GROUP BY ALL
ORDER BY items DESC, dataset, language, variant, model, "check"
