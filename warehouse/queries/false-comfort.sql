-- Where is the bias significantly lower, though the model may not be called closer to neutral?
SELECT model, dataset, language, adjusted_delta, adjusted_q, verdict
FROM comparisons
WHERE adjusted_delta < 0 AND adjusted_q < 0.05 AND verdict <> 'closer_to_neutral'
ORDER BY adjusted_delta
