-- name: settings
SELECT allow_reported FROM approval_settings WHERE account_id = :account;

-- name: set_settings
INSERT INTO approval_settings (account_id, allow_reported) VALUES (:account, :allow_reported)
ON CONFLICT (account_id) DO UPDATE SET allow_reported = excluded.allow_reported;
