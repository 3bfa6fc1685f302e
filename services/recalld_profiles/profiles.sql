-- name: list_profiles
SELECT * FROM profile_details WHERE account_id = :account AND name_key >= :first ORDER BY name_key LIMIT :limit;

-- name: profile
SELECT * FROM profile_details WHERE account_id = :account AND id = :id;

-- name: names
SELECT id, name, is_chat_default FROM profile_details
WHERE account_id = :account AND (cardinality(:ids::text[]) = 0 OR id = ANY (:ids))
ORDER BY name_key;

-- name: add_profile
INSERT INTO profiles (account_id, id, name, name_key) VALUES (:account, :id, :name, :name_key);

-- name: remove_routes
DELETE FROM routes WHERE account_id = :account AND (dir = :dir OR portable_dir = :portable_dir)
RETURNING (SELECT name FROM profiles WHERE account_id = :account AND id = profile_id);

-- name: add_route
INSERT INTO routes (account_id, dir, portable_dir, profile_id, recursive, automatic, remote)
VALUES (:account, :dir, :portable_dir, :profile_id, :recursive, false, '');

-- name: set_chat_default
INSERT INTO chat_defaults (account_id, profile_id) VALUES (:account, :profile_id)
ON CONFLICT (account_id) DO UPDATE SET profile_id = excluded.profile_id;

-- name: clear_chat_default
DELETE FROM chat_defaults WHERE account_id = :account;
