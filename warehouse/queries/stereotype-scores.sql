-- What is each model's score in each language?
SELECT model, dataset, language, n, excluded, ties, soft_ss, soft_ss_low, soft_ss_high, binary_ss
FROM metrics
WHERE variant = 'original'
ORDER BY dataset, model, language
