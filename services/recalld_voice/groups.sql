-- name: list
SELECT * FROM group_details WHERE account_id = :account AND seq > :after ORDER BY seq LIMIT :limit;

-- name: atoms
SELECT * FROM atom_details
WHERE account_id = :account AND seq > :after
    AND id IN (SELECT atom_id FROM atom_bindings WHERE account_id = :account AND group_id = :id)
ORDER BY seq LIMIT :limit;

-- name: registers
SELECT * FROM register_details WHERE account_id = :account AND group_id = ANY (:ids) ORDER BY seq;

-- name: rivals
SELECT id, name_key, slug FROM atom_groups
WHERE account_id = :account AND id <> :id
    AND (name_key = ANY (:keys) OR slug = ANY (:keys) OR starts_with(name_key, :stem) OR starts_with(slug, :stem));

-- name: parent_that_leads_back
WITH RECURSIVE includers (id) AS (
    SELECT :id::text
    UNION
    SELECT group_id FROM includers JOIN group_parents ON account_id = :account AND parent_id = includers.id
)
SELECT slug FROM atom_groups JOIN includers USING (id) WHERE account_id = :account AND id = ANY (:parent_ids) LIMIT 1;

-- name: save
INSERT INTO atom_groups (account_id, id, name, name_key, slug, description, exemplars)
VALUES (:account, :id, :name, :name_key, :slug, :description, :exemplars)
ON CONFLICT (account_id, id) DO UPDATE SET
    name = :name, name_key = :name_key, slug = :slug, description = :description, exemplars = :exemplars;

-- name: set_parents
WITH dropped AS (
    DELETE FROM group_parents WHERE account_id = :account AND group_id = :id AND parent_id <> ALL (:parent_ids)
)
INSERT INTO group_parents (account_id, group_id, parent_id, position)
SELECT :account, :id, * FROM unnest(:parent_ids::text[]) WITH ORDINALITY
ON CONFLICT (account_id, group_id, parent_id) DO UPDATE SET position = excluded.position;

-- name: holders
SELECT
    ARRAY(SELECT id FROM registers WHERE account_id = :account AND group_id = :id ORDER BY seq LIMIT 20) AS registers,
    ARRAY(
        SELECT slug FROM atom_groups
        WHERE account_id = :account AND id IN (SELECT group_id FROM group_parents WHERE account_id = :account AND parent_id = :id)
        ORDER BY seq LIMIT 20
    ) AS groups,
    ARRAY(
        SELECT atom_id FROM atom_bindings AS here
        WHERE account_id = :account AND group_id = :id
            AND NOT EXISTS (SELECT FROM atom_bindings WHERE account_id = :account AND atom_id = here.atom_id AND group_id <> :id)
        LIMIT 20
    ) AS atoms;

-- name: delete
DELETE FROM atom_groups WHERE account_id = :account AND id = :id;
