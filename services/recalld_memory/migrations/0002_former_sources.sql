-- The facts that a document once supported, so that erasing it reaches them too.
CREATE TABLE former_sources (
    account_id text NOT NULL,
    document_id text NOT NULL,
    fact_id text NOT NULL,
    PRIMARY KEY (account_id, document_id, fact_id),
    FOREIGN KEY (account_id, fact_id) REFERENCES facts ON DELETE CASCADE
);
CREATE INDEX former_sources_by_fact ON former_sources (account_id, fact_id);

-- A document lets go of a fact when it drops the entry, when it moves, and when another fact replaces this one.
CREATE FUNCTION keep_former_source() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO former_sources (account_id, document_id, fact_id)
    SELECT account_id, old.document_id, id FROM facts WHERE account_id = old.account_id AND id = old.fact_id
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END
$$;
CREATE TRIGGER keep_former_source AFTER DELETE OR UPDATE OF fact_id ON fact_sources
FOR EACH ROW EXECUTE FUNCTION keep_former_source();
