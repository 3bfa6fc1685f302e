-- name: for_index
-- `IS TRUE` leaves the primary key as the only index that can serve the query, however stale the statistics are.
SELECT * FROM facts WHERE account_id = :account AND id = ANY (:ids) AND (state IN ('active', 'disputed')) IS TRUE;

-- name: all_for_index
SELECT account_id, id FROM facts WHERE state IN ('active', 'disputed') ORDER BY seq DESC;

-- name: for_filing
SELECT id AS record_id, version, topic_ids FROM facts WHERE account_id = :account AND id = ANY (:ids);

-- name: summaries
SELECT id, content, (SELECT name FROM contacts WHERE account_id = :account AND id = subject_id) AS subject FROM facts
WHERE account_id = :account AND id = ANY (:ids)
    AND (profile_id = :profile AND state = 'active' AND (expires_at IS NULL OR expires_at > now())) IS TRUE;
