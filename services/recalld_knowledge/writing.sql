-- name: claim
-- Gives the document that has this source, or else a new one, and locks it: writers of a source take turns.
INSERT INTO documents (account_id, id, profile_id, title, source) VALUES (:account, :id, :profile, :title, :source)
ON CONFLICT (md5(source), account_id, profile_id) WHERE source <> '' DO UPDATE SET version = documents.version
RETURNING *;

-- name: lock
SELECT * FROM documents WHERE account_id = :account AND profile_id = :profile AND id = :id FOR UPDATE;

-- name: other_with_source
SELECT id FROM documents
WHERE md5(source) = md5(:source) AND source <> '' AND account_id = :account AND profile_id = :profile AND id <> :id;

-- name: delete
WITH deleted AS (
    DELETE FROM documents WHERE account_id = :account AND id = :id
)
SELECT id FROM sections WHERE account_id = :account AND document_id = :id AND searchable;
