-- name: owe
INSERT INTO owed_facts (account_id, document_id, entries) VALUES (:account, :id, :entries)
ON CONFLICT (account_id, document_id) DO UPDATE SET entries = excluded.entries;

-- name: owed
SELECT profile_id, topic_ids, entries
FROM documents LEFT JOIN owed_facts ON owed_facts.account_id = :account AND document_id = id
WHERE documents.account_id = :account AND id = :id;

-- name: paid
-- A newer list stays, for its own entry to deliver.
DELETE FROM owed_facts WHERE account_id = :account AND document_id = :id AND entries = :entries;
