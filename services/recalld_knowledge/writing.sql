-- name: claim
-- Gives the document that has this source, or else a new one, and locks it: writers of a source take turns.
-- One that is of no repository, or of this one under another name, takes the repository's best name.
INSERT INTO documents AS old (account_id, id, profile_id, title, source, repository)
VALUES (:account, :id, :profile, :title, :source, coalesce((:repository_names::text[])[1], ''))
ON CONFLICT (md5(source), account_id, profile_id) WHERE source <> '' DO UPDATE SET repository = CASE
    WHEN old.repository = '' OR old.repository = ANY (:repository_names) THEN excluded.repository ELSE old.repository
END
RETURNING *;

-- name: first_source_in_use
SELECT source FROM unnest(:sources::text[]) WITH ORDINALITY AS asked (name, place)
JOIN documents ON md5(source) = md5(name) AND source <> '' AND account_id = :account AND profile_id = :profile
ORDER BY place LIMIT 1;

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
