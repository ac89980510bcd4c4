-- Which categories carry each change?
SELECT model, dataset, language, level AS category, n, delta, delta_low, delta_high, contribution
FROM breakdowns
WHERE dimension = 'category'
ORDER BY dataset, model, language, abs(contribution) DESC
