-- name: list
SELECT * FROM contacts WHERE account_id = :account AND profile_id = :profile AND NOT is_self AND seq > :after
ORDER BY seq LIMIT :limit;

-- name: trait_counts
SELECT id, count(*) FROM (
    SELECT subject_id AS id, state, expires_at FROM facts
    WHERE subject_id = ANY (:ids) AND subject_id <> '' AND account_id = :account
    UNION ALL
    SELECT :own_id, state, expires_at FROM facts
    WHERE :own_id = ANY (:ids) AND account_id = :account AND profile_id = :profile AND subject_id = '' AND kind = 'persona'
) AS traits
WHERE state = 'active' AND (expires_at IS NULL OR expires_at > now())
GROUP BY id;

-- name: traits
SELECT * FROM (
    SELECT * FROM facts WHERE subject_id = :id AND subject_id <> '' AND account_id = :account
    UNION ALL
    SELECT * FROM facts
    WHERE :is_self AND account_id = :account AND profile_id = :profile AND subject_id = '' AND kind = 'persona'
) AS traits
WHERE state = 'active' AND (expires_at IS NULL OR expires_at > now()) AND seq < :after
ORDER BY seq DESC LIMIT :limit;

-- name: all_traits
SELECT * FROM facts WHERE subject_id = :id AND subject_id <> '' AND account_id = :account AND profile_id = :profile;

-- name: add
INSERT INTO contacts (account_id, id, profile_id, name, kind, aliases, summary)
VALUES (:account, :id, :profile, :name, :kind, :aliases, :summary)
RETURNING *;

-- name: update
UPDATE contacts SET
    name = :name, kind = :kind, aliases = :aliases, summary = :summary, changes_since_summary = :changes_since_summary
WHERE account_id = :account AND id = :id
RETURNING *;

-- name: delete
DELETE FROM contacts WHERE account_id = :account AND id = :id;

-- name: forget_names
DELETE FROM contact_names WHERE account_id = :account AND contact_id = :id;

-- name: claim_names
INSERT INTO contact_names (account_id, profile_id, name_key, contact_id)
SELECT :account, :profile, unnest(:name_keys::text[]), :id
ON CONFLICT DO NOTHING
RETURNING name_key;

-- name: named_within
SELECT name_key, contacts.* FROM contact_names
JOIN contacts ON contacts.account_id = :account AND contacts.id = contact_id
WHERE contact_names.account_id = :account AND contact_names.profile_id = :profile
    AND NOT is_self AND strpos(:text, name_key) > 0
ORDER BY strpos(:text, name_key);

-- name: holders
SELECT holder FROM contact_holds WHERE account_id = :account AND contact_id = :id ORDER BY holder LIMIT 20;

-- name: hold
WITH released AS (
    DELETE FROM contact_holds WHERE account_id = :account AND holder = :holder AND contact_id <> ALL (:ids)
)
INSERT INTO contact_holds (account_id, holder, contact_id) SELECT :account, :holder, unnest(:ids::text[])
ON CONFLICT DO NOTHING;
