-- The rows of exports and imports that are under way. A crash empties it, which their counts reveal.
CREATE UNLOGGED TABLE staged_rows (
    account_id text NOT NULL,
    transfer_id text NOT NULL,
    line bigint NOT NULL,
    table_name text NOT NULL,
    columns text NOT NULL,
    staged_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (account_id, transfer_id, line)
);
