-- name: add
INSERT INTO topics (account_id, id, profile_id, title, title_key, summary, status, tag_ids)
VALUES (:account, :id, :profile, :title, :title_key, :summary, :status, :tag_ids)
RETURNING *;

-- name: similar
SELECT id, title, title_key, summary FROM topics
WHERE account_id = :account AND profile_id = :profile AND id <> :id AND (id = ANY (:ids) OR title_key = :title_key)
ORDER BY seq DESC LIMIT 20;

-- name: latest_actions
SELECT * FROM actions WHERE account_id = :account AND profile_id = :profile AND topic_ids @> ARRAY[:id::text]
ORDER BY seq DESC LIMIT :limit;

-- name: list
SELECT * FROM topics
WHERE account_id = :account AND profile_id = :profile AND seq < :after
    AND (:status::text IS NULL OR status = :status) AND tag_ids @> :tag_ids
ORDER BY seq DESC LIMIT :limit;

-- name: lock
SELECT * FROM topics WHERE account_id = :account AND id = :id FOR NO KEY UPDATE;

-- name: update
UPDATE topics SET
    title = :title, title_key = :title_key, summary = :summary, status = :status, tag_ids = :tag_ids,
    filed_since_summary = :filed_since_summary
WHERE account_id = :account AND id = :id
RETURNING *;

-- name: touch
UPDATE topics SET occurrences = occurrences + 1, last_seen_at = now() WHERE account_id = :account AND id = :id
RETURNING *;

-- name: delete
DELETE FROM topics WHERE account_id = :account AND id = :id;
