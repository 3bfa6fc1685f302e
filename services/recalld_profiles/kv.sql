-- name: get
SELECT value, updated_at, expires_at FROM kv
WHERE account_id = :account AND profile_id = :profile AND namespace = :namespace AND key = :key
    AND (expires_at IS NULL OR expires_at > now());

-- name: set
INSERT INTO kv (account_id, profile_id, namespace, key, value, expires_at)
VALUES (:account, :profile, :namespace, :key, :value, coalesce(now() + make_interval(secs => :ttl), :expires_at))
ON CONFLICT (account_id, profile_id, namespace, key)
DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at, updated_at = clock_timestamp()
RETURNING key, expires_at;

-- name: delete
DELETE FROM kv WHERE account_id = :account AND profile_id = :profile AND namespace = :namespace AND key = :key
RETURNING expires_at IS NULL OR expires_at > now();

-- name: list
SELECT key, length(value) AS characters, CASE WHEN length(value) <= :longest THEN value END AS value,
    updated_at, expires_at
FROM kv
WHERE account_id = :account AND profile_id = :profile AND namespace = :namespace
    AND key > :after AND key >= :prefix AND starts_with(key, :prefix) AND (expires_at IS NULL OR expires_at > now())
ORDER BY key LIMIT :limit;

-- name: namespaces
SELECT namespace AS name, count(*) FROM kv
WHERE account_id = :account AND profile_id = :profile AND namespace > :after
    AND (expires_at IS NULL OR expires_at > now())
GROUP BY namespace ORDER BY namespace LIMIT :limit;

-- name: delete_expired
DELETE FROM kv WHERE expires_at <= now();
