-- name: for_index
SELECT * FROM facts WHERE account_id = :account AND id = ANY (:ids) AND state IN ('active', 'disputed');

-- name: all_for_index
SELECT account_id, id FROM facts WHERE state IN ('active', 'disputed') ORDER BY seq DESC;

-- name: for_filing
SELECT id AS record_id, version, topic_ids FROM facts WHERE account_id = :account AND id = ANY (:ids);

-- name: subject_names
SELECT id, name FROM contacts WHERE account_id = :account AND id = ANY (:ids);

-- name: summaries
SELECT id, content FROM facts
WHERE account_id = :account AND profile_id = :profile AND id = ANY (:ids)
    AND state = 'active' AND (expires_at IS NULL OR expires_at > now());
