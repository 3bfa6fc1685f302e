-- name: drop_former_bindings
DELETE FROM new_atom_bindings AS new USING former_bindings AS old
WHERE old.account_id = :account AND (old.group_id, old.atom_id) = (new.group_id, new.atom_id);

-- name: drop_former_profiles
-- A register that is global here, or has an audience and so one profile, takes no further profile.
DELETE FROM new_register_profiles AS new
WHERE (register_id, profile_id) IN (SELECT register_id, profile_id FROM former_profiles WHERE account_id = :account)
    OR register_id IN (
        SELECT id FROM registers WHERE account_id = :account AND (is_global OR audience_id <> '')
        EXCEPT SELECT id FROM new_registers
    );

-- name: cycles
-- No group that was here includes a new one, so a cycle lies among the new.
WITH RECURSIVE reached AS (
    SELECT line, group_id, parent_id FROM new_group_parents
    UNION
    SELECT reached.line, reached.group_id, next.parent_id
    FROM reached JOIN new_group_parents AS next ON next.group_id = reached.parent_id
)
SELECT line FROM reached WHERE group_id = parent_id;

-- name: loose_atoms
SELECT line FROM new_atoms WHERE NOT EXISTS (SELECT FROM new_atom_bindings WHERE atom_id = id);

-- name: too_many_parents
SELECT line FROM new_group_parents WHERE group_id IN (
    SELECT group_id FROM group_parents WHERE account_id = :account GROUP BY 1 HAVING count(*) > :parents
);

-- name: too_many_groups
SELECT line FROM new_atom_bindings WHERE atom_id IN (
    SELECT atom_id FROM atom_bindings WHERE account_id = :account GROUP BY 1 HAVING count(*) > :groups
);

-- name: too_many_profiles
SELECT line FROM new_register_profiles WHERE register_id IN (
    SELECT register_id FROM register_profiles WHERE account_id = :account GROUP BY 1 HAVING count(*) > :profiles
);
