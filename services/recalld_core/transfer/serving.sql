-- name: page
SELECT table_name, columns FROM (
    SELECT line, table_name, columns, sum(octet_length(columns)) OVER (ORDER BY line) - octet_length(columns) AS earlier
    FROM staged_rows WHERE account_id = :account AND transfer_id = :transfer AND line > :after AND line <= :after + :rows
) AS next
WHERE earlier < :bytes ORDER BY line;

-- name: stage
INSERT INTO staged_rows (account_id, transfer_id, line, table_name, columns)
SELECT :account, :transfer, * FROM unnest(:lines::bigint[], :tables::text[], :columns::text[])
ON CONFLICT DO NOTHING;

-- name: count_staged
SELECT count(*) FROM staged_rows WHERE account_id = :account AND transfer_id = :transfer;

-- name: count_pending
SELECT count(DISTINCT record_id) FROM outbox WHERE account_id = :account;

-- name: discard
DELETE FROM staged_rows WHERE account_id = :account AND transfer_id = :transfer;

-- name: discard_all
DELETE FROM staged_rows WHERE account_id = :account;

-- name: sweep
DELETE FROM staged_rows WHERE staged_at < now() - :age::interval;
