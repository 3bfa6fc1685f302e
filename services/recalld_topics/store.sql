-- name: add_action
INSERT INTO actions (account_id, id, profile_id, summary, why, details, tag_ids, topic_ids)
VALUES (:account, :id, :profile, :summary, :why, :details, :tag_ids, :topic_ids)
RETURNING *;

-- name: event_counts
SELECT (SELECT count(*) FROM events WHERE account_id = :account AND action_id = asked.id)
FROM unnest(:ids::text[]) WITH ORDINALITY AS asked (id, place) ORDER BY place;

-- name: for_index
SELECT id, 'topic' AS type, profile_id, concat_ws(E'\n', title, nullif(summary, '')) AS text,
    tag_ids AS labels, created_at, seq AS position
FROM topics WHERE account_id = :account AND id = ANY (:ids)
UNION ALL
SELECT id, 'action', profile_id, concat_ws(E'\n', summary, nullif(why, ''), nullif(details, '')),
    tag_ids || topic_ids, created_at, seq
FROM actions WHERE account_id = :account AND id = ANY (:ids);

-- name: all_for_index
SELECT account_id, id FROM topics UNION ALL SELECT account_id, id FROM actions;
