-- name: profile_named
SELECT id, name FROM profiles WHERE account_id = :account AND (name_key = :name_key OR id = :id);

-- name: profile_names
SELECT name, EXISTS (SELECT FROM chat_defaults WHERE account_id = :account AND profile_id = profiles.id) AS is_default
FROM profiles WHERE account_id = :account
ORDER BY is_default DESC, name_key LIMIT :limit;

-- name: leads
-- One round trip for both, since every tool call and hook asks. An override is the row with no dir.
SELECT leads.*, profiles.name AS profile_name
FROM (
    (
        SELECT NULL AS dir, '' AS portable_dir, false AS recursive, false AS automatic, '' AS remote, profile_id
        FROM session_profiles WHERE account_id = :account AND session_key = ANY (:session_keys)
        ORDER BY updated_at DESC LIMIT 1
    )
    UNION ALL
    SELECT dir, portable_dir, recursive, automatic, remote, profile_id
    FROM routes WHERE account_id = :account AND (dir = ANY (:dirs) OR portable_dir = ANY (:dirs))
) AS leads
JOIN profiles ON profiles.account_id = :account AND profiles.id = leads.profile_id;

-- name: adopt_remote
UPDATE routes SET remote = :remote
WHERE account_id = :account AND portable_dir = :portable_dir AND automatic AND remote = ''
    AND NOT EXISTS (SELECT FROM routes WHERE account_id = :account AND portable_dir = :portable_dir AND remote = :remote);

-- name: add_profile_if_free
INSERT INTO profiles (account_id, id, name, name_key) VALUES (:account, :id, :name, :name_key)
ON CONFLICT ON CONSTRAINT profile_name_is_free DO NOTHING
RETURNING id, name;

-- name: add_automatic_route
INSERT INTO routes (account_id, dir, portable_dir, profile_id, recursive, automatic, remote)
VALUES (:account, :dir, :portable_dir, :profile_id, :recursive, true, :remote);

-- name: set_session_profile
INSERT INTO session_profiles (account_id, session_key, profile_id)
SELECT DISTINCT :account, unnest(:session_keys::text[]), :profile_id::text
ON CONFLICT (account_id, session_key) DO UPDATE SET profile_id = excluded.profile_id, updated_at = now();

-- name: clear_session_profile
DELETE FROM session_profiles WHERE account_id = :account AND session_key = ANY (:session_keys);
