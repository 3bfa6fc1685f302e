-- Browsers that are signed in to the dashboard, and the one-time links that lead there.
CREATE TABLE sign_ins (
    secret_hash bytea PRIMARY KEY,
    key_id text NOT NULL REFERENCES keys ON DELETE CASCADE,
    is_link boolean NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX sign_ins_by_expiry ON sign_ins (expires_at);
