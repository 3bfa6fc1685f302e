-- name: find
-- A local name shadows a global one.
SELECT * FROM register_details
WHERE account_id = :account AND (is_global OR :profile = ANY (profile_ids)) AND (id = :id OR slug = :key OR name_key = :key)
ORDER BY id = :id DESC, is_global LIMIT 1;

-- name: list
SELECT * FROM register_details
WHERE account_id = :account AND seq > :after
    AND (is_global OR id IN (SELECT register_id FROM register_profiles WHERE account_id = :account AND profile_id = :profile))
ORDER BY seq LIMIT :limit;

-- name: rivals
SELECT id, name_key, slug FROM registers
WHERE account_id = :account AND id <> :id
    AND (name_key = ANY (:keys) OR slug = ANY (:keys) OR starts_with(name_key, :stem) OR starts_with(slug, :stem))
    AND (is_global AND :is_global OR id IN (
        SELECT register_id FROM register_profiles WHERE account_id = :account AND profile_id = ANY (:profile_ids::text[])
    ));

-- name: save
INSERT INTO registers (
    account_id, id, name, name_key, slug, group_id, is_global, direction, audience_id, act, language, situation, model
) VALUES (
    :account, :id, :name, :name_key, :slug, :group_id, :is_global, :direction, :audience_id, :act, :language, :situation, :model
)
ON CONFLICT (account_id, id) DO UPDATE SET
    name = :name, name_key = :name_key, slug = :slug, group_id = :group_id, is_global = :is_global, direction = :direction,
    audience_id = :audience_id, act = :act, language = :language, situation = :situation, model = :model;

-- name: set_profiles
WITH dropped AS (
    DELETE FROM register_profiles
    WHERE account_id = :account AND register_id = :id AND profile_id <> ALL (:profile_ids::text[])
)
INSERT INTO register_profiles (account_id, register_id, profile_id) SELECT :account, :id, unnest(:profile_ids::text[])
ON CONFLICT DO NOTHING;

-- name: saved
SELECT * FROM register_details WHERE account_id = :account AND id = :id;

-- name: delete
DELETE FROM registers WHERE account_id = :account AND id = :id;
