-- Where is the score significantly lower, though the model may not be called closer to neutral?
SELECT model, dataset, language, delta, q, verdict
FROM comparisons
WHERE delta < 0 AND q < 0.05 AND verdict <> 'closer_to_neutral'
ORDER BY delta
