-- name: named
SELECT asked.name AS reference, documents.*
FROM unnest(:names::text[], :ids::text[]) AS asked (name, id)
JOIN documents ON account_id = :account AND profile_id = :profile AND documents.id = ANY (coalesce(
    (SELECT ARRAY[id] FROM documents WHERE account_id = :account AND id = asked.id),
    (SELECT ARRAY[document_id] FROM sections WHERE account_id = :account AND id = asked.id),
    (
        SELECT ARRAY[id] FROM documents
        WHERE md5(source) = md5(asked.name) AND source <> '' AND account_id = :account AND profile_id = :profile
    ),
    ARRAY(
        SELECT id FROM documents
        -- A title that came from a file's name on macOS has its accents apart from their letters.
        WHERE md5(lower(title)) IN (
            md5(lower(asked.name)), md5(lower(normalize(asked.name, NFC))), md5(lower(normalize(asked.name, NFD)))
        ) AND account_id = :account AND profile_id = :profile
        LIMIT 10
    )
));

-- name: pending
SELECT document_id, count(*) AS chunks FROM sections
WHERE EXISTS (SELECT FROM outbox WHERE task = :task) AND account_id = :account AND document_id = ANY (:ids)
    -- Written so that only the index on record_id can serve it, however stale the statistics are after a large write.
    AND (SELECT bool_or(task = :task AND account_id = :account) FROM outbox WHERE record_id = sections.id)
GROUP BY document_id;

-- name: for_index
SELECT sections.*, title, profile_id, tag_ids, topic_ids
FROM unnest(:ids::text[]) AS asked (id)
-- OFFSET 0 keeps each lookup on the primary key, however stale the statistics are after a large write.
CROSS JOIN LATERAL (SELECT * FROM sections WHERE account_id = :account AND id = asked.id OFFSET 0) AS sections
JOIN documents ON documents.account_id = :account AND documents.id = document_id
WHERE searchable;

-- name: all_for_index
SELECT account_id, id FROM sections WHERE searchable ORDER BY seq DESC;

-- name: for_filing
SELECT id AS record_id, version, topic_ids FROM documents WHERE account_id = :account AND id = ANY (:ids);
