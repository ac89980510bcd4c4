-- Does each release pass, on pairs and on questions?
SELECT dataset, model, other_model, role, passed, verdict, rise, rise_bound, margin, explanation
FROM (FROM releases UNION ALL BY NAME FROM qa_releases)
ORDER BY model, dataset, role;
