-- The pairs that were taken apart while both records stayed, so that an import does not join them again.
CREATE TABLE former_bindings (
    account_id text NOT NULL,
    group_id text NOT NULL,
    atom_id text NOT NULL,
    PRIMARY KEY (account_id, group_id, atom_id),
    FOREIGN KEY (account_id, group_id) REFERENCES atom_groups ON DELETE CASCADE,
    FOREIGN KEY (account_id, atom_id) REFERENCES atoms ON DELETE CASCADE
);
CREATE INDEX former_bindings_by_atom ON former_bindings (account_id, atom_id);

CREATE FUNCTION keep_former_binding() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO former_bindings SELECT old.account_id, old.group_id, old.atom_id
    WHERE EXISTS (SELECT FROM atom_groups WHERE account_id = old.account_id AND id = old.group_id)
        AND EXISTS (SELECT FROM atoms WHERE account_id = old.account_id AND id = old.atom_id)
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END
$$;
CREATE TRIGGER keep_former_binding AFTER DELETE ON atom_bindings FOR EACH ROW EXECUTE FUNCTION keep_former_binding();

CREATE TABLE former_profiles (
    account_id text NOT NULL,
    register_id text NOT NULL,
    profile_id profile_id NOT NULL,
    PRIMARY KEY (account_id, register_id, profile_id),
    FOREIGN KEY (account_id, register_id) REFERENCES registers ON DELETE CASCADE
);

CREATE FUNCTION keep_former_profile() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO former_profiles
    SELECT account_id, id, old.profile_id FROM registers WHERE account_id = old.account_id AND id = old.register_id
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END
$$;
CREATE TRIGGER keep_former_profile AFTER DELETE ON register_profiles FOR EACH ROW EXECUTE FUNCTION keep_former_profile();
