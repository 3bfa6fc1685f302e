-- name: full_scopes
SELECT line FROM new_assets WHERE coalesce(profile_id::text, '') IN (
    SELECT coalesce(profile_id::text, '') FROM assets WHERE account_id = :account GROUP BY 1 HAVING sum(bytes) > :bytes
);
