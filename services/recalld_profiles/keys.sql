-- name: add_account
INSERT INTO accounts (id, name) VALUES (:id, :name) ON CONFLICT (name) DO NOTHING;

-- name: account_named
SELECT id FROM accounts WHERE name = :name;

-- name: add_first_key
INSERT INTO keys (id, account_id, name, secret_hash, read_only)
SELECT :id, id, :name, :secret_hash, false FROM accounts WHERE name = :account_name
ON CONFLICT DO NOTHING;

-- name: revoke_earlier_first_key
UPDATE keys SET revoked_at = now()
WHERE account_id = (SELECT id FROM accounts WHERE name = :account_name)
    AND name = :name AND secret_hash <> :secret_hash AND revoked_at IS NULL
    AND NOT EXISTS (SELECT FROM keys WHERE secret_hash = :secret_hash);

-- name: add_key
INSERT INTO keys (id, account_id, name, secret_hash, read_only)
VALUES (:id, :account, :name, :secret_hash, :read_only)
RETURNING *;

-- name: key_with_hash
SELECT account_id, id, name, read_only, created_at FROM keys WHERE secret_hash = :secret_hash AND revoked_at IS NULL
UNION ALL
SELECT account_id, id, app_name, read_only, created_at FROM live_grants
WHERE resource = :resource AND (account_id, id) = (
    SELECT account_id, grant_id FROM access_tokens WHERE secret_hash = :secret_hash AND expires_at > now()
);

-- name: list_keys
SELECT * FROM keys WHERE account_id = :account AND revoked_at IS NULL ORDER BY created_at;

-- name: revoke_key
UPDATE keys SET revoked_at = now()
WHERE account_id = :account AND (id = :id OR name = :name) AND revoked_at IS NULL
RETURNING *;
