-- name: history
SELECT * FROM fact_versions WHERE account_id = :account AND fact_id = :id AND version < :after::bigint
ORDER BY version DESC LIMIT :limit;

-- name: list
-- The tests for an empty array let the partial indexes serve.
SELECT * FROM facts
WHERE account_id = :account AND profile_id = :profile AND state = :state AND seq < :after
    AND CASE WHEN :expired THEN expires_at <= now() ELSE state <> 'active' OR expires_at IS NULL OR expires_at > now() END
    AND (:kind::text IS NULL OR kind = :kind)
    AND (:status::text IS NULL OR status = :status)
    AND (:subject_id = '' OR subject_id = :subject_id OR (:own_traits AND subject_id = '' AND kind = 'persona'))
    AND (cardinality(:tag_ids::text[]) = 0 OR tag_ids <> '{}' AND tag_ids @> :tag_ids)
    AND (cardinality(:topic_ids::text[]) = 0 OR topic_ids <> '{}' AND topic_ids && :topic_ids)
ORDER BY seq DESC LIMIT :limit;

-- name: update
WITH earlier AS (
    INSERT INTO fact_versions (account_id, fact_id, version, content, kind, status, updated_at)
    SELECT account_id, id, version, content, kind, status, updated_at FROM facts WHERE account_id = :account AND id = :id
)
UPDATE facts SET
    content = :content, kind = :kind, status = :status, subject_id = :subject_id, tag_ids = :tag_ids,
    topic_ids = :topic_ids, expires_at = :expires_at, version = version + 1, updated_at = now()
WHERE account_id = :account AND id = :id
RETURNING *;

-- name: keep_for_good
UPDATE facts SET standalone = true, expires_at = CASE WHEN expires_at > now() THEN expires_at END
WHERE account_id = :account AND id = :id
RETURNING *;
