-- name: get
SELECT * FROM actions WHERE account_id = :account AND id = :id AND (profile_id = :profile) IS TRUE;

-- name: lock
SELECT * FROM actions WHERE account_id = :account AND id = :id AND (profile_id = :profile) IS TRUE FOR NO KEY UPDATE;

-- name: list
SELECT * FROM actions
WHERE account_id = :account AND profile_id = :profile AND seq < :after
    AND (cardinality(:topic_ids::text[]) = 0 OR topic_ids && :topic_ids)
    AND (:since::timestamptz IS NULL OR created_at >= :since)
    AND (:until::timestamptz IS NULL OR created_at <= :until)
ORDER BY seq DESC LIMIT :limit;

-- name: update
UPDATE actions SET
    summary = :summary, why = :why, details = :details, tag_ids = :tag_ids, topic_ids = :topic_ids, version = version + 1
WHERE account_id = :account AND id = :id
RETURNING *;

-- name: delete
DELETE FROM actions WHERE account_id = :account AND id = :id AND (profile_id = :profile) IS TRUE RETURNING id;

-- name: add_event
INSERT INTO events (account_id, id, action_id, kind, content) VALUES (:account, :id, :action_id, :kind, :content)
RETURNING id, action_id, kind, characters, created_at;

-- name: events
SELECT id, action_id, seq, kind, characters, created_at, start AS offset, substr(content, start + 1, :length) AS content
FROM events, LATERAL (SELECT CASE WHEN seq = :seq THEN :offset ELSE 0 END AS start) AS piece
WHERE account_id = :account AND action_id = :action_id AND seq >= :seq
ORDER BY seq LIMIT :limit;

-- name: erase_event
DELETE FROM events USING actions
WHERE events.account_id = :account AND events.id = :id
    AND actions.account_id = :account AND actions.id = action_id AND profile_id = :profile
RETURNING events.id;
