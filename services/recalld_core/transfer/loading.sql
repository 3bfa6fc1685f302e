-- name: create_aliases
CREATE TEMPORARY TABLE aliases (in_file text PRIMARY KEY, here text NOT NULL) ON COMMIT DROP;

-- name: add_aliases
INSERT INTO aliases SELECT * FROM unnest(:in_file::text[], :here::text[]);

-- name: aliases
SELECT * FROM aliases;

-- name: count_merged
SELECT count(*) FROM aliases WHERE split_part(in_file, '_', 1) = :id_type;

-- name: lines
SELECT min(line), max(line) FROM staged_rows WHERE account_id = :account AND transfer_id = :transfer;

-- name: remember_merges
INSERT INTO merged_ids SELECT :account, in_file, here FROM aliases WHERE split_part(in_file, '_', 1) = :id_type
ON CONFLICT (account_id, in_file) DO UPDATE SET here = excluded.here WHERE merged_ids.here <> excluded.here;
