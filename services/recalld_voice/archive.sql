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
