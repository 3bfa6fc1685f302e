-- name: actions
SELECT id, summary, why, details, created_at FROM actions
WHERE account_id = :account AND id = ANY (:ids) AND (profile_id = :profile) IS TRUE;
