-- name: list
SELECT * FROM run_details WHERE account_id = :account AND profile_id = :profile AND seq < :after
ORDER BY seq DESC LIMIT :limit;

-- name: list_of_assets
-- Written so that only the assets can choose an index.
SELECT * FROM run_details
WHERE asset_id = ANY (:asset_ids) AND seq < :after AND (account_id = :account AND profile_id = :profile) IS TRUE
ORDER BY seq DESC LIMIT :limit;

-- name: get
SELECT * FROM run_details WHERE account_id = :account AND id = :id AND profile_id = :profile;

-- name: steps
SELECT * FROM run_steps WHERE account_id = :account AND run_id = :id AND number > :after ORDER BY number LIMIT :limit;

-- name: erase
DELETE FROM runs WHERE account_id = :account AND id = :id AND profile_id = :profile RETURNING id;

-- name: triggered
SELECT id FROM runs
WHERE account_id = :account AND session_id = :session AND ended_at IS NULL AND trigger_id = nullif(:trigger_id, '');

-- name: start
INSERT INTO runs (account_id, id, profile_id, asset_id, asset_kind, asset_name, asset_version, session_id, trigger_id)
VALUES (:account, :run_id, :profile, :id, :kind, :name, :version, :session, :trigger_id)
RETURNING id;

-- name: latest_open
SELECT id FROM runs WHERE account_id = :account AND session_id = :session AND ended_at IS NULL ORDER BY seq DESC LIMIT 1;

-- name: repeat_step
-- In any of the session's runs: another may have started between a call and word of its failure.
UPDATE run_steps SET failed = failed OR :failed
FROM runs
WHERE run_steps.account_id = :account AND tool_use_id = :tool_use_id
    AND runs.account_id = :account AND runs.id = run_id AND session_id = :session AND ended_at IS NULL
RETURNING number;

-- name: add_step
WITH run AS (
    UPDATE runs SET truncated = tool_call_count >= :most, tool_call_count = least(tool_call_count + 1, :most), seen_at = now()
    WHERE account_id = :account AND id = :id
    RETURNING tool_call_count, truncated
)
INSERT INTO run_steps (account_id, run_id, number, tool_use_id, tool, input, redacted, failed)
SELECT :account, :id, tool_call_count, :tool_use_id, :tool, :input, :redacted, :failed FROM run WHERE NOT truncated;

-- name: complete
UPDATE runs SET ended_at = now()
WHERE account_id = :account AND session_id = :session AND ended_at IS NULL AND profile_id <> :spared_profile::text;
