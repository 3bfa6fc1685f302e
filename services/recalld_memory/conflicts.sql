-- name: members
SELECT * FROM facts WHERE account_id = :account AND profile_id = :profile AND conflict_id = ANY (:conflict_ids)
ORDER BY seq;

-- name: list
-- A conflict's facts stand together, and the oldest conflict comes first.
SELECT * FROM (
    SELECT *, to_char(min(seq) OVER (PARTITION BY conflict_id), 'FM0000000000000000000')
        || to_char(seq, 'FM0000000000000000000') AS position
    FROM facts WHERE account_id = :account AND profile_id = :profile AND state = 'disputed'
) AS disputed
WHERE position > :after
ORDER BY position LIMIT :limit;
