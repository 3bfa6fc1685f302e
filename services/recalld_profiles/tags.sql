-- name: add_tag
INSERT INTO tags (account_id, id, profile_id, name, name_key, description, color)
VALUES (:account, :id, :profile, :name, :name_key, :description, :color)
RETURNING *;

-- name: register_tags
-- In one order, so that two calls that bring the same new tags cannot deadlock.
INSERT INTO tags (account_id, id, profile_id, name, name_key)
SELECT :account, id, :profile, name, name_key
FROM unnest(:ids::text[], :names::text[], :name_keys::text[]) WITH ORDINALITY AS new (id, name, name_key, place)
ORDER BY name_key, place
ON CONFLICT ON CONSTRAINT tag_name_is_free DO NOTHING;

-- name: tags_named
SELECT name_key, id FROM tags WHERE account_id = :account AND profile_id = :profile AND name_key = ANY (:name_keys);

-- name: names_of
SELECT id, name FROM tags WHERE account_id = :account AND id = ANY (:ids);

-- name: list_tags
SELECT * FROM tags WHERE account_id = :account AND profile_id = :profile AND name_key > :after
ORDER BY name_key LIMIT :limit;

-- name: update_tag
UPDATE tags SET
    name = coalesce(:new_name, name),
    name_key = coalesce(:new_name_key, name_key),
    description = coalesce(:description, description),
    color = coalesce(:color, color)
WHERE account_id = :account AND profile_id = :profile AND name_key = :name_key
RETURNING *;

-- name: delete_tag
DELETE FROM tags WHERE account_id = :account AND profile_id = :profile AND name_key = :name_key RETURNING *;
