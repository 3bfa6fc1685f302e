-- name: ensure_own_contact
INSERT INTO contacts (account_id, id, profile_id, seq, name, kind, is_self)
VALUES (:account, :id, :profile, 0, :name, 'person', true)
ON CONFLICT DO NOTHING;

-- name: contact
SELECT * FROM contacts
WHERE account_id = :account AND profile_id = :profile AND id IN (
    :id, (SELECT contact_id FROM contact_names WHERE account_id = :account AND profile_id = :profile AND name_key = :name_key)
);

-- name: blank_own_contact
SELECT :id::text AS id, 0::bigint AS seq, :name::text AS name, 'person' AS kind, '{}'::text[] AS aliases,
    true AS is_self, '' AS summary, 0 AS changes_since_summary;

-- name: names
SELECT unnest(name || aliases) FROM contacts WHERE account_id = :account AND profile_id = :profile LIMIT 2000;

-- name: names_by_id
SELECT id, name FROM contacts WHERE account_id = :account AND id = ANY (:ids);
