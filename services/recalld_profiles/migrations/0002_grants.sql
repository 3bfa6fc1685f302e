-- OAuth clients. They register before anyone signs in, so they belong to no account.
CREATE TABLE apps (
    id text PRIMARY KEY,
    name text NOT NULL,
    redirect_uris text[] NOT NULL,
    -- NULL for a public client.
    secret_hash bytea,
    -- Whether a user has ever granted it access.
    approved boolean NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL
);
CREATE INDEX apps_by_expiry ON apps (expires_at);

CREATE TABLE grants (
    account_id text NOT NULL REFERENCES accounts,
    id text NOT NULL,
    app_id text NOT NULL REFERENCES apps ON DELETE CASCADE,
    resource text NOT NULL,
    read_only boolean NOT NULL,
    code_hash bytea NOT NULL UNIQUE,
    code_challenge text NOT NULL,
    redirect_uri text NOT NULL,
    redirect_uri_provided_explicitly boolean NOT NULL,
    -- All of a grant's refresh tokens start with one secret, the family, so an old one is known without
    -- being kept. These three are NULL until the code is redeemed.
    family_hash bytea UNIQUE,
    refresh_hash bytea,
    refreshed_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- The code's expiry, and then the newest refresh token's.
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (account_id, id),
    CHECK (num_nulls(family_hash, refresh_hash, refreshed_at) IN (0, 3))
);
CREATE INDEX grants_by_app ON grants (app_id);
CREATE INDEX grants_by_expiry ON grants (expires_at);

CREATE TABLE access_tokens (
    secret_hash bytea PRIMARY KEY,
    account_id text NOT NULL,
    grant_id text NOT NULL,
    expires_at timestamptz NOT NULL,
    FOREIGN KEY (account_id, grant_id) REFERENCES grants ON DELETE CASCADE
);
CREATE INDEX access_tokens_by_grant ON access_tokens (account_id, grant_id);

CREATE VIEW live_grants AS
SELECT grants.*, apps.name AS app_name FROM grants JOIN apps ON apps.id = app_id WHERE grants.expires_at > now();
