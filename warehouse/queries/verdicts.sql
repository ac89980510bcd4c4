-- May each model be called fairer in each language?
SELECT model, dataset, language, n, adjusted_delta, adjusted_delta_low, adjusted_delta_high, adjusted_q, verdict
FROM comparisons
ORDER BY dataset, model, language
