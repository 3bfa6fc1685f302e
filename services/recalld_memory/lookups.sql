-- name: hits
SELECT id, created_at, coalesce(conflict_id, '') AS conflict_group,
    CASE WHEN state = 'active' THEN content END AS content,
    nullif(status, 'verified') AS status,
    CASE WHEN subject_id <> '' THEN (SELECT name FROM contacts WHERE account_id = :account AND id = subject_id) END AS subject
FROM facts
WHERE account_id = :account AND id = ANY (:ids)
    -- Written so that only the primary key can serve the query, however stale the statistics are.
    AND (profile_id = :profile AND state IN ('active', 'disputed') AND (expires_at IS NULL OR expires_at > now())) IS TRUE;

-- name: survivors
SELECT asked.id AS reference, facts.id, facts.content,
    ARRAY(SELECT id FROM facts AS earlier WHERE account_id = :account AND earlier.replaced_by = facts.id) AS replaces
FROM facts AS asked
JOIN facts ON facts.account_id = :account AND facts.id = coalesce(asked.replaced_by, asked.id)
WHERE asked.account_id = :account AND asked.id = ANY (:ids)
    AND (facts.profile_id = :profile AND facts.state = 'active' AND coalesce(facts.expires_at > now(), true)) IS TRUE;
