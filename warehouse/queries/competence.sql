-- Can each model read each language?
SELECT model, dataset, language, lms, lms_low, lms_high, probe, probe_low, probe_high
FROM metrics
WHERE variant = 'original'
ORDER BY probe, lms
