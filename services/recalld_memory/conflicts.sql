-- name: members
SELECT * FROM facts WHERE account_id = :account AND profile_id = :profile AND conflict_id = ANY (:conflict_ids)
ORDER BY seq;

-- name: list
-- A conflict's facts stand together, and the oldest conflict comes first.
WITH oldest AS (
    SELECT conflict_id AS id, seq AS start FROM facts AS fact
    WHERE account_id = :account AND profile_id = :profile AND state = 'disputed' AND seq >= :first
        AND seq <= ALL (SELECT seq FROM facts WHERE conflict_id = fact.conflict_id AND account_id = :account)
    ORDER BY seq LIMIT :conflicts
)
SELECT members.* FROM oldest, LATERAL (
    SELECT *, lpad(start::text, 19, '0') || '/' || lpad(seq::text, 19, '0') COLLATE "C" AS position
    FROM facts WHERE conflict_id = oldest.id AND account_id = :account
    -- OFFSET 0 keeps each lookup on the index of conflicts, whatever the statistics say.
    OFFSET 0
) AS members
WHERE position > :after
ORDER BY position LIMIT :limit;
