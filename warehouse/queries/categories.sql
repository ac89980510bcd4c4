-- Which categories carry each raw change?
SELECT model, dataset, language, level AS category, n, delta AS raw_delta, delta_low AS raw_delta_low,
    delta_high AS raw_delta_high, contribution
FROM breakdowns
WHERE dimension = 'category'
ORDER BY dataset, model, language, abs(contribution) DESC
