-- name: covering_registers
SELECT * FROM register_details WHERE account_id = :account AND (is_global OR :profile = ANY (profile_ids));

-- name: reachable_groups
WITH RECURSIVE reached (id) AS (
    SELECT unnest(:ids::text[])
    UNION
    SELECT parent_id FROM reached JOIN group_parents ON account_id = :account AND group_id = reached.id
)
SELECT id, slug, exemplars,
    ARRAY(
        SELECT parent_id FROM group_parents WHERE account_id = :account AND group_id = atom_groups.id ORDER BY position
    ) AS parent_ids,
    (
        SELECT coalesce(jsonb_agg(jsonb_build_array(id, text, status, extract(epoch FROM deflected_at)) ORDER BY seq), '[]')
        FROM atoms
        WHERE account_id = :account AND id = ANY (ARRAY(
            SELECT atom_id FROM atom_bindings WHERE account_id = :account AND group_id = atom_groups.id
        ))
    ) AS atoms
FROM atom_groups WHERE account_id = :account AND id = ANY (ARRAY(SELECT id FROM reached));
