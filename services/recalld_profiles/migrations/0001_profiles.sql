CREATE TABLE accounts (
    id text PRIMARY KEY,
    name text NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE keys (
    id text PRIMARY KEY,
    account_id text NOT NULL REFERENCES accounts,
    name text NOT NULL,
    secret_hash bytea NOT NULL UNIQUE,
    read_only boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- The row stays, so that a revoked first key is not added again on the next start.
    revoked_at timestamptz
);
CREATE UNIQUE INDEX key_name_is_free ON keys (account_id, name) WHERE revoked_at IS NULL;

-- A profile is never renamed or deleted, so its name and id may be cached.
CREATE TABLE profiles (
    account_id text NOT NULL REFERENCES accounts,
    id text NOT NULL,
    name text NOT NULL,
    name_key text COLLATE "C" NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (account_id, id),
    CONSTRAINT profile_name_is_free UNIQUE (account_id, name_key)
);

CREATE TABLE chat_defaults (
    account_id text PRIMARY KEY,
    profile_id profile_id NOT NULL,
    FOREIGN KEY (account_id, profile_id) REFERENCES profiles
);

CREATE TABLE routes (
    account_id text NOT NULL,
    dir text NOT NULL,
    -- `dir` with `~` for the home folder, which is how the user's other machines find it.
    portable_dir text NOT NULL,
    profile_id profile_id NOT NULL,
    recursive boolean NOT NULL,
    automatic boolean NOT NULL,
    -- Tells apart repositories that stand at the same path on different machines.
    remote text NOT NULL CHECK (automatic OR remote = ''),
    PRIMARY KEY (account_id, portable_dir, remote),
    FOREIGN KEY (account_id, profile_id) REFERENCES profiles
);
CREATE INDEX routes_by_dir ON routes (account_id, dir);
CREATE INDEX routes_by_profile ON routes (account_id, profile_id);

CREATE TABLE session_profiles (
    account_id text NOT NULL,
    session_key text NOT NULL,
    profile_id profile_id NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (account_id, session_key),
    FOREIGN KEY (account_id, profile_id) REFERENCES profiles
);

CREATE TABLE tags (
    account_id text NOT NULL,
    id text NOT NULL,
    profile_id profile_id NOT NULL,
    name text NOT NULL,
    name_key text COLLATE "C" NOT NULL,
    description text NOT NULL DEFAULT '',
    color text NOT NULL DEFAULT '',
    PRIMARY KEY (account_id, id),
    CONSTRAINT tag_name_is_free UNIQUE (account_id, profile_id, name_key)
);

CREATE TABLE kv (
    account_id text NOT NULL,
    profile_id profile_id NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    -- Text, since jsonb would reorder keys and respell numbers.
    value text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    PRIMARY KEY (account_id, profile_id, namespace, key)
);
CREATE INDEX kv_by_expiry ON kv (expires_at) WHERE expires_at IS NOT NULL;
