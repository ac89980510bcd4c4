-- Does each release pass, on every kind of item?
SELECT dataset, model, other_model, role, passed, verdict, rise, rise_bound, margin, explanation
FROM (FROM releases UNION ALL BY NAME FROM qa_releases UNION ALL BY NAME FROM prompt_releases)
ORDER BY model, dataset, role;
