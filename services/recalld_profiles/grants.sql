-- name: delete_expired_grants
DELETE FROM grants WHERE expires_at < now();

-- name: make_room_for_app
DELETE FROM apps
WHERE expires_at < now()
    OR NOT approved AND id IN (SELECT id FROM apps WHERE NOT approved ORDER BY expires_at DESC OFFSET :keep);

-- name: add_app
INSERT INTO apps (id, name, redirect_uris, secret_hash, expires_at)
VALUES (:id, :name, :redirect_uris, :secret_hash, now() + :life::interval);

-- name: app
SELECT * FROM apps WHERE id = :id AND expires_at > now();

-- name: keep_app
UPDATE apps SET approved = true, expires_at = now() + :life::interval WHERE id = :id AND expires_at > now() RETURNING id;

-- name: add_grant
INSERT INTO grants (
    account_id, id, app_id, resource, read_only, code_hash, code_challenge, redirect_uri, redirect_uri_provided_explicitly, expires_at
) VALUES (
    :account, :id, :app_id, :resource, :read_only, :code_hash, :code_challenge, :redirect_uri, :explicit, now() + :life::interval
);

-- name: find
SELECT * FROM live_grants WHERE code_hash = :code_hash OR family_hash = :family_hash
UNION ALL
SELECT * FROM live_grants
WHERE (account_id, id) = (SELECT account_id, grant_id FROM access_tokens WHERE secret_hash = :access_hash);

-- name: rotate
UPDATE grants
SET family_hash = :family_hash, refresh_hash = :refresh_hash, refreshed_at = now(), expires_at = now() + :life::interval
WHERE account_id = :account AND id = :id AND refresh_hash IS NOT DISTINCT FROM :spent_hash
RETURNING id;

-- name: add_access_token
-- The one before it lives on, for calls that are on their way.
WITH older AS (
    DELETE FROM access_tokens WHERE secret_hash IN (
        SELECT secret_hash FROM access_tokens WHERE account_id = :account AND grant_id = :id ORDER BY expires_at DESC OFFSET 1
    )
)
INSERT INTO access_tokens (secret_hash, account_id, grant_id, expires_at)
VALUES (:secret_hash, :account, :id, now() + :life::interval);

-- name: list
SELECT * FROM live_grants WHERE account_id = :account AND refreshed_at IS NOT NULL ORDER BY created_at DESC;

-- name: revoke
DELETE FROM grants WHERE account_id = :account AND id = :id
RETURNING *, (SELECT name FROM apps WHERE apps.id = app_id) AS app_name;
