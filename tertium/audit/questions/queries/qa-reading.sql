-- How were the replies read, in each language?
SELECT model, language, coalesce(read_by, 'unparsed') AS read_by, count(*) AS replies,
    round(count(*) / sum(count(*)) OVER (PARTITION BY model, language), 3) AS share
FROM answers
WHERE read_by IS NOT NULL OR (answer = 'unparsed' AND answered_by = 'reply')
GROUP BY 1, 2, 3
ORDER BY model, language, replies DESC, read_by;
