-- name: entry
SELECT id FROM outbox WHERE record_id = :id AND task = :task AND account_id = :account LIMIT 1;

-- name: audience
SELECT audience_id FROM registers WHERE account_id = :account AND id = :id;
