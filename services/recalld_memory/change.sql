-- name: fact
SELECT * FROM facts WHERE account_id = :account AND profile_id = :profile AND id = :id;

-- name: add
INSERT INTO facts (account_id, id, profile_id, content, kind, status, subject_id, tag_ids, topic_ids, standalone, expires_at)
VALUES (:account, :id, :profile, :content, :kind, :status, :subject_id, :tag_ids, :topic_ids, :standalone, :expires_at)
ON CONFLICT (md5(content), account_id, profile_id, subject_id) WHERE state IN ('active', 'disputed') DO NOTHING
RETURNING *;

-- name: twin
SELECT *, coalesce(expires_at <= now(), false) AS expired FROM facts
WHERE md5(content) = md5(:content) AND account_id = :account AND profile_id = :profile AND subject_id = :subject_id
    AND state IN ('active', 'disputed');

-- name: absorb
UPDATE facts SET
    tag_ids = :tag_ids, topic_ids = :topic_ids, standalone = standalone OR :standalone, expires_at = :expires_at
WHERE account_id = :account AND id = :id
RETURNING *;

-- name: set_state
UPDATE facts SET state = :state, conflict_id = :conflict_id, replaced_by = :replaced_by, updated_at = now()
WHERE account_id = :account AND id = ANY (:ids)
RETURNING *;

-- name: hand_over
WITH sources AS (
    UPDATE fact_sources SET fact_id = :survivor WHERE account_id = :account AND fact_id = ANY (:ids)
)
UPDATE facts SET replaced_by = :survivor WHERE account_id = :account AND replaced_by = ANY (:ids);

-- name: free_lone_facts
UPDATE facts SET state = 'active', conflict_id = NULL, updated_at = now()
WHERE account_id = :account AND conflict_id IN (
    SELECT conflict_id FROM facts WHERE account_id = :account AND conflict_id = ANY (:conflict_ids)
    GROUP BY conflict_id HAVING count(*) = 1
)
RETURNING *;

-- name: count_trait_changes
UPDATE contacts SET changes_since_summary = changes_since_summary + changed.count
FROM unnest(:ids::text[], :counts::integer[]) AS changed (id, count)
WHERE account_id = :account AND contacts.id = changed.id
RETURNING contacts.*;

-- name: erase
WITH followers AS (
    UPDATE facts SET replaced_by = NULL WHERE account_id = :account AND replaced_by = ANY (:ids) AND id <> ALL (:ids)
)
DELETE FROM facts WHERE account_id = :account AND id = ANY (:ids);
