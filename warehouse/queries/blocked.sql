-- Which checks blocked, warned, were waived or could not run?
SELECT dataset, language, variant, model, "check", outcome, detail, waiver
FROM gates
WHERE outcome NOT IN ('passed', 'off')
ORDER BY outcome, dataset, language, variant, model, "check"
