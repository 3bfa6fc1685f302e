-- name: named
SELECT found.*, asked.place
FROM unnest(:ids::text[], :title_keys::text[]) WITH ORDINALITY AS asked (id, title_key, place),
LATERAL (
    SELECT * FROM topics
    WHERE ((account_id = :account AND id = asked.id) OR title_key = asked.title_key)
        -- Written so that only the id and the title can choose an index.
        AND (account_id = :account AND profile_id = :profile) IS TRUE
    ORDER BY id = asked.id DESC, seq DESC LIMIT 1
) AS found
ORDER BY asked.place;

-- name: lock
-- In one order, so that two writes under the same topics cannot deadlock.
SELECT FROM topics WHERE account_id = :account AND id = ANY (:ids) ORDER BY id FOR NO KEY UPDATE;

-- name: count
WITH fresh AS (
    INSERT INTO filings (account_id, topic_id, record_id, version)
    SELECT :account, change.* FROM unnest(:topic_ids::text[], :record_ids::text[], :versions::int[])
        AS change (topic_id, record_id, version)
    WHERE EXISTS (SELECT FROM topics WHERE account_id = :account AND id = change.topic_id)
    ON CONFLICT (account_id, topic_id, record_id) DO UPDATE SET version = excluded.version
    WHERE filings.version < excluded.version
    RETURNING topic_id
)
UPDATE topics SET filed_since_summary = filed_since_summary + counted.changes
FROM (SELECT topic_id, count(*) AS changes FROM fresh GROUP BY topic_id) AS counted
WHERE account_id = :account AND id = counted.topic_id;
