-- name: withhold_approval
-- A file only reports that its rules were approved. The setting that it brings along is not held against it.
WITH withheld AS (
    UPDATE rules SET status = 'proposed', confirmation = NULL
    WHERE account_id = :account AND status = 'active' AND id IN (SELECT id FROM new_rules)
        AND EXISTS (SELECT FROM approval_settings WHERE account_id = :account AND NOT allow_reported)
        AND NOT EXISTS (SELECT FROM new_approval_settings)
    RETURNING *
), history AS (
    INSERT INTO rule_changes (
        account_id, rule_id, number, kind, key_name, surface, shown_version,
        slug, title, text, status, conditions, effect, evidence, is_global, version
    )
    SELECT account_id, id, (SELECT coalesce(max(number), 0) + 1 FROM new_rule_changes WHERE rule_id = withheld.id),
        'proposed', '', 'import', 0, slug, title, text, status, conditions, effect, evidence, profile_id IS NULL, version
    FROM withheld
)
SELECT format(
    'This account takes approval only from a person, so active rules came in as proposed (%s). Accept them in `recalld dashboard`.',
    count(*)
)
FROM withheld HAVING count(*) > 0;
