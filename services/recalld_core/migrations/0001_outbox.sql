-- The type of every profile_id column. A folder with no profile yet calls with an empty one; when this
-- check refuses its write, the gateway gives it a profile and calls again. So a write that is refused
-- for any other reason creates no profile.
CREATE DOMAIN profile_id AS text CONSTRAINT profile_is_known CHECK (VALUE <> '');

-- Work that a committed write still owes to another service.
CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    task text NOT NULL,
    account_id text NOT NULL,
    record_id text NOT NULL,
    due_at timestamptz NOT NULL,
    failures integer NOT NULL DEFAULT 0
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX outbox_by_record ON outbox (record_id);
CREATE INDEX outbox_by_due_time ON outbox (task, due_at);

-- The generation of the index that each task has queued all of its records for.
CREATE TABLE index_generations (
    task text PRIMARY KEY,
    generation text NOT NULL
);
