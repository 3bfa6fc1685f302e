-- name: alias_own_contacts
-- The id of the user's own contact follows from the profile's.
INSERT INTO aliases
SELECT replace(in_file, 'profile_', 'contact_'), replace(here, 'profile_', 'contact_') FROM aliases
WHERE starts_with(in_file, 'profile_')
ON CONFLICT DO NOTHING;

-- name: name_holders
SELECT contacts.profile_id, name_key, id, name
FROM contact_names JOIN contacts ON contacts.account_id = :account AND id = contact_id
WHERE contact_names.account_id = :account AND contacts.profile_id IN (SELECT profile_id FROM new_contacts);

-- name: unknown_contacts
SELECT id, profile_id, name, aliases, is_self FROM new_contacts AS new
WHERE NOT EXISTS (SELECT FROM contacts WHERE account_id = :account AND id = new.id) ORDER BY line;

-- name: merge_contacts
INSERT INTO aliases SELECT * FROM unnest(:in_file::text[], :here::text[]) ON CONFLICT DO NOTHING;

-- name: rename_contacts
UPDATE new_contacts AS new SET name = given.name, aliases = given.aliases
FROM jsonb_to_recordset(:contacts::jsonb) AS given (id text, name text, aliases text[]) WHERE given.id = new.id;

-- name: free_lone_facts
-- Its rivals were here already, and not in its conflict.
UPDATE facts SET state = 'active', conflict_id = NULL
WHERE account_id = :account AND conflict_id IN (
    SELECT conflict_id FROM facts WHERE account_id = :account AND conflict_id IN (SELECT conflict_id FROM new_facts)
    GROUP BY conflict_id HAVING count(*) = 1
);

-- name: false_selves
SELECT line FROM new_contacts WHERE is_self <> (id = replace(profile_id, 'profile_', 'contact_')) ORDER BY line LIMIT 1;

-- name: blank_facts
SELECT line FROM new_facts WHERE content ~ '^[ \t\r\n]*$' ORDER BY line LIMIT 1;
