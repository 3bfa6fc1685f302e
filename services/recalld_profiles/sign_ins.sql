-- name: key_with_hash
SELECT id FROM keys WHERE secret_hash = :secret_hash AND revoked_at IS NULL;

-- name: use_link
DELETE FROM sign_ins USING keys
WHERE sign_ins.secret_hash = :secret_hash AND is_link AND expires_at > now() AND keys.id = key_id AND revoked_at IS NULL
RETURNING keys.id;

-- name: add
WITH expired AS (DELETE FROM sign_ins WHERE expires_at < now())
INSERT INTO sign_ins (secret_hash, key_id, is_link, expires_at)
VALUES (:secret_hash, :key_id, :is_link, now() + :life::interval)
RETURNING expires_at;

-- name: key_of_browser
SELECT keys.*, accounts.name AS account_name
FROM sign_ins JOIN keys ON keys.id = key_id JOIN accounts ON accounts.id = account_id
WHERE sign_ins.secret_hash = :secret_hash AND NOT is_link AND expires_at > now() AND revoked_at IS NULL;

-- name: end
DELETE FROM sign_ins WHERE secret_hash = :secret_hash;
