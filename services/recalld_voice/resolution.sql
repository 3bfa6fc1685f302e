-- name: covering_registers
SELECT group_id, is_global, seq, direction, audience_id, act, language, situation, model FROM registers
WHERE account_id = :account
    AND (is_global OR id IN (SELECT register_id FROM register_profiles WHERE account_id = :account AND profile_id = :profile));

-- name: reachable_groups
WITH RECURSIVE reached (id) AS (
    SELECT unnest(:ids::text[])
    UNION
    SELECT parent_id FROM reached JOIN group_parents ON account_id = :account AND group_id = reached.id
)
SELECT reached.id, slug, exemplars,
    ARRAY(
        SELECT parent_id FROM group_parents WHERE account_id = :account AND group_id = reached.id ORDER BY position
    ) AS parent_ids,
    ARRAY(
        SELECT (id, text, status, date_part('epoch', deflected_at)) FROM atom_bindings JOIN atoms USING (account_id)
        WHERE account_id = :account AND group_id = reached.id AND id = atom_id ORDER BY seq
    ) AS atoms
FROM reached JOIN atom_groups ON account_id = :account AND atom_groups.id = reached.id;
