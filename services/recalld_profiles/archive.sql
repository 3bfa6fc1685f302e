-- name: keep_namesakes_apart
-- Profiles of one name are merged, unless their remotes show that they are for different repositories.
WITH remotes AS (
    SELECT new.id,
        ARRAY(SELECT remote FROM new_routes WHERE profile_id = new.id AND remote <> '') AS theirs,
        ARRAY(SELECT remote FROM routes WHERE account_id = :account AND profile_id = old.id AND remote <> '') AS ours
    FROM new_profiles AS new JOIN profiles AS old ON old.account_id = :account AND old.name_key = new.name_key
    WHERE old.id <> new.id AND new.id NOT IN (SELECT in_file FROM aliases)
)
UPDATE new_profiles SET name = left(name, 59) || '-' || right(id, 4), name_key = left(name_key, 59) || '-' || right(id, 4)
WHERE id IN (SELECT id FROM remotes WHERE theirs <> '{}' AND ours <> '{}' AND NOT theirs && ours)
RETURNING format('A profile here has the same name as one for another repository, so that one is now "%s".', name);

-- name: note_taken_routes
-- A folder that is routed here keeps its route, however either side spells it.
WITH taken AS (
    DELETE FROM new_routes AS new USING routes AS old
    WHERE old.account_id = :account AND (old.dir = new.dir OR old.portable_dir = new.portable_dir)
        AND (old.remote = new.remote OR '' IN (old.remote, new.remote))
    RETURNING old.dir, old.profile_id AS ours, new.profile_id AS theirs
)
SELECT format('%s still leads to the profile "%s", not to "%s". set_dir_profile changes that.', dir, old.name, new.name)
FROM taken
JOIN profiles AS old ON old.account_id = :account AND old.id = ours
JOIN new_profiles AS new ON new.id = theirs AND new.name_key <> old.name_key
WHERE ours <> coalesce((SELECT here FROM aliases WHERE in_file = theirs), theirs);
