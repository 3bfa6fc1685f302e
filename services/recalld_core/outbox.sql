-- name: add
INSERT INTO outbox (task, account_id, record_id, due_at)
SELECT :task, :account, unnest(:ids::text[]), now() + make_interval(secs => :delay);

-- name: take
-- Locks are taken in one order, so two deliveries cannot deadlock. The DELETE sees only entries that
-- were committed before it began: a later write's entry stays for that write to deliver.
WITH locked AS MATERIALIZED (
    SELECT count(pg_advisory_xact_lock(hashtext(current_setting('search_path') || :account), key)) AS locks
    FROM (SELECT DISTINCT hashtext(id) AS key FROM unnest(:ids::text[]) AS id ORDER BY key) AS keys
), taken AS (
    DELETE FROM outbox
    WHERE (SELECT locks FROM locked) > 0 AND record_id = ANY (:ids) AND task = :task AND account_id = :account
)
SELECT locks FROM locked;

-- name: lease_due
-- The lease keeps other replicas off these entries. If this one dies, they come due again.
UPDATE outbox SET due_at = now() + make_interval(secs => :lease)
WHERE id = ANY (ARRAY(
    SELECT id FROM outbox
    WHERE task = :task AND due_at <= now() AND due_at >= coalesce(
        (SELECT max(due_at) FROM outbox WHERE :latest AND task = :task AND due_at <= now()), '-infinity'
    )
    ORDER BY due_at LIMIT :limit FOR UPDATE SKIP LOCKED
))
RETURNING id, account_id, record_id, failures;

-- name: postpone
UPDATE outbox
SET failures = failures + :failed, due_at = now() + make_interval(secs => 2 ^ least(failures * :failed, 8))
WHERE id IN (SELECT id FROM outbox WHERE id = ANY (:entries) FOR UPDATE SKIP LOCKED);

-- name: backlog
SELECT task, count(*), count(*) FILTER (WHERE failures > 0) FROM outbox GROUP BY task;
