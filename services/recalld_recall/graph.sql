-- name: link
-- A link that a survivor has inherited is there already.
INSERT INTO links (account_id, profile_id, from_id, to_id, type)
SELECT :account::text, :profile::text, :from_id, :to_id, :type::text
WHERE NOT EXISTS (
    SELECT FROM links
    WHERE account_id = :account AND profile_id = :profile AND from_id = ANY (:from_ids) AND to_id = ANY (:to_ids)
        AND type = :type
)
ON CONFLICT DO NOTHING
RETURNING seq;

-- name: unlink
DELETE FROM links
WHERE account_id = :account AND profile_id = :profile AND from_id = ANY (:from_ids) AND to_id = ANY (:to_ids)
    AND type = :type
RETURNING seq;

-- name: unlink_all
DELETE FROM links WHERE account_id = :account AND (from_id = :id OR to_id = :id) RETURNING seq;

-- name: links
SELECT seq, from_id, to_id, type FROM (
    SELECT * FROM links WHERE account_id = :account AND from_id = ANY (:from_ids)
    UNION
    SELECT * FROM links WHERE account_id = :account AND to_id = ANY (:to_ids)
) AS links
WHERE profile_id = :profile AND seq > :after AND (cardinality(:types::text[]) = 0 OR type = ANY (:types))
ORDER BY seq LIMIT :limit;
