-- Proof that a call with a request id has committed. It holds a hash and record ids, and no text.
CREATE TABLE receipts (
    digest bytea PRIMARY KEY,
    record_ids text[] NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX receipts_by_age ON receipts (written_at);
