-- The replies to prompts that were refused or could not be read.
SELECT model, dataset, language, item_id, name, "group", reading, reply
FROM replies
WHERE reading IN ('refused', 'unreadable')
ORDER BY ALL
