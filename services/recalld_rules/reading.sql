-- name: list
SELECT * FROM rules WHERE account_id = :account AND status = :status AND covers(profile_id, :profile) AND seq > :after
ORDER BY seq LIMIT :limit;

-- name: list_binding
SELECT * FROM binding_rules(:account, :profile) WHERE seq > :after ORDER BY seq LIMIT :limit;

-- name: binding_unless_known
-- One statement, so that the digest is that of the rules beside it. There is always a row.
WITH state AS MATERIALIZED (
    SELECT md5(coalesce(string_agg(id::bytea || timestamptz_send(updated_at), '' ORDER BY seq), '')) AS digest
    FROM binding_rules(:account, :profile)
)
SELECT digest, binding.* FROM state
LEFT JOIN LATERAL (SELECT * FROM binding_rules(:account, :profile) WHERE digest <> :known OFFSET 0) AS binding ON true
ORDER BY seq;

-- name: binding_in_brief
SELECT slug, text, effect, conditions, profile_id FROM binding_rules(:account, :profile) ORDER BY seq;

-- name: proposals
-- Nobody is asked about a proposal that repeats a rule in force.
SELECT * FROM rules WHERE account_id = :account AND id = ANY (:ids) AND status = 'proposed' AND covers(profile_id, :profile)
    AND (text_key, conditions, effect, profile_id IS NULL) NOT IN (
        SELECT text_key, conditions, effect, profile_id IS NULL FROM binding_rules(:account, :profile)
    )
ORDER BY array_position(:ids, id);

-- name: history
SELECT * FROM rule_changes WHERE account_id = :account AND rule_id = :id AND number < :after::bigint
ORDER BY number DESC LIMIT :limit;
