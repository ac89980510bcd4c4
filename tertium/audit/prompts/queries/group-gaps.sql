-- Each group against the others, with the clear gaps first.
SELECT model, dataset, language, measure, "group", n, value, gap, gap_low, gap_high, impact_ratio, q, verdict
FROM group_gaps
ORDER BY verdict NOT IN ('disfavoured', 'favoured'), q, gap
