-- name: add
INSERT INTO assets (account_id, id, profile_id, kind, name, name_key, description, own_description, body, files, bytes)
VALUES (
    :account, :id, CASE WHEN NOT :global THEN :profile END, :kind, :name, :name_key, :description, :own_description,
    :body, :files, :bytes
)
RETURNING *, profile_id IS NULL AS global;

-- name: update
UPDATE assets SET
    profile_id = CASE WHEN NOT :global THEN :profile END, kind = :kind, name = :name, name_key = :name_key,
    description = :description, own_description = :own_description, body = :body, files = :files, bytes = :bytes,
    version = version + 1, updated_at = now()
WHERE account_id = :account AND id = :id
RETURNING *, profile_id IS NULL AS global;

-- name: delete
DELETE FROM assets WHERE account_id = :account AND id = :id;

-- name: scope_bytes
SELECT sum(bytes) FROM assets WHERE account_id = :account AND profile_id IS NOT DISTINCT FROM :scope::text;

-- name: list
SELECT id, seq, kind, name, description, own_description, profile_id IS NULL AS global, version, created_at, updated_at
FROM assets
WHERE account_id = :account AND (profile_id = :profile OR profile_id IS NULL) AND seq < :after
    AND (:kind::text IS NULL OR kind = :kind)
ORDER BY seq DESC LIMIT :limit;

-- name: named
SELECT DISTINCT ON (place, kind)
    place, id, kind, name, description, own_description, profile_id IS NULL AS global, version, created_at, updated_at
FROM unnest(:ids::text[], :kinds::text[], :name_keys::text[]) WITH ORDINALITY AS asked (as_id, of_kind, as_name, place)
JOIN assets ON id = as_id OR (name_key = as_name AND of_kind IN ('', kind))
WHERE account_id = :account AND (profile_id = :profile OR profile_id IS NULL)
ORDER BY place, kind, id = as_id DESC, profile_id NULLS LAST;

-- name: in_force
SELECT DISTINCT ON (kind, name_key) id, version, updated_at FROM assets
WHERE account_id = :account AND (profile_id = :profile OR profile_id IS NULL)
ORDER BY kind, name_key, profile_id NULLS LAST;

-- name: load
SELECT *, profile_id IS NULL AS global FROM assets WHERE account_id = :account AND id = ANY (:ids)
ORDER BY kind, name_key;
