-- The records that imports merged into ones here, so that a later import knows them whatever was edited since.
CREATE TABLE merged_ids (
    account_id text NOT NULL,
    in_file text NOT NULL,
    here text NOT NULL,
    PRIMARY KEY (account_id, in_file)
);
