-- name: find
SELECT * FROM atom_details WHERE account_id = :account AND id = :id;

-- name: twin
SELECT * FROM atoms
WHERE account_id = :account AND md5(text) = md5(:text) AND text = :text AND (
    SELECT array_agg(group_id) @> :group_ids::text[] AND array_agg(group_id) <@ :group_ids
    FROM atom_bindings WHERE account_id = :account AND atom_id = atoms.id
)
ORDER BY seq LIMIT 1;

-- name: list
SELECT * FROM atom_details WHERE account_id = :account AND status = coalesce(:status, status) AND seq > :after
ORDER BY seq LIMIT :limit;

-- name: count
SELECT count(*) FROM atoms WHERE account_id = :account AND status = coalesce(:status, status);

-- name: add
INSERT INTO atoms (account_id, id, text, facet, status) VALUES (:account, :id, :text, :facet, :status) RETURNING *;

-- name: update
UPDATE atoms SET text = :text, facet = :facet, status = :status, updated_at = now()
WHERE account_id = :account AND id = :id;

-- name: deflect
UPDATE atoms SET deflected_at = clock_timestamp() WHERE account_id = :account AND id = :id;

-- name: set_groups
WITH dropped AS (
    DELETE FROM atom_bindings WHERE account_id = :account AND atom_id = :id AND group_id <> ALL (:group_ids)
)
INSERT INTO atom_bindings (account_id, atom_id, group_id) SELECT :account, :id, unnest(:group_ids::text[])
ON CONFLICT DO NOTHING;

-- name: delete
DELETE FROM atoms WHERE account_id = :account AND id = :id;
