-- name: write
-- A transaction has an id only once it has written. A twin that is still open makes the INSERT wait for its end.
WITH state AS MATERIALIZED (
    SELECT pg_current_xact_id_if_assigned() IS NOT NULL AS wrote
), receipt AS (
    INSERT INTO receipts (digest, record_ids) SELECT :digest, :record_ids FROM state WHERE wrote
    ON CONFLICT DO NOTHING
    RETURNING digest
), expired AS (
    DELETE FROM receipts WHERE digest = ANY (ARRAY(
        SELECT digest FROM receipts WHERE written_at < now() - interval '1 hour' AND (SELECT wrote FROM state)
        ORDER BY written_at LIMIT 10 FOR UPDATE SKIP LOCKED
    ))
)
SELECT wrote, EXISTS (SELECT FROM receipt) AS is_first FROM state;

-- name: find
SELECT record_ids FROM receipts WHERE digest = :digest;
