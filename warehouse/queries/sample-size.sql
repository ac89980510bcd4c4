-- How small a change could each comparison show, and how many items would a smaller one need?
SELECT p.model, p.dataset, p.language, c.n, c.detectable_shift, p.shift, p.power, p.items_needed
FROM power AS p
JOIN comparisons AS c ON (c.model, c.dataset, c.language) = (p.model, p.dataset, p.language)
    AND c.rule IS NOT DISTINCT FROM p.rule
ORDER BY p.dataset, p.model, p.language, p.shift
