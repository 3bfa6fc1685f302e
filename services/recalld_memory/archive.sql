-- name: alias_own_contacts
-- The id of the user's own contact follows from the profile's.
INSERT INTO aliases
SELECT replace(in_file, 'profile_', 'contact_'), replace(here, 'profile_', 'contact_') FROM aliases
WHERE starts_with(in_file, 'profile_')
ON CONFLICT DO NOTHING;

-- name: name_holders
SELECT contacts.profile_id, name_key, id, name
FROM contact_names JOIN contacts ON contacts.account_id = :account AND id = contact_id
WHERE contact_names.account_id = :account AND contacts.profile_id IN (SELECT profile_id FROM new_contacts);

-- name: unknown_contacts
SELECT id, profile_id, name, aliases, is_self FROM new_contacts AS new
WHERE NOT EXISTS (SELECT FROM contacts WHERE account_id = :account AND id = new.id) ORDER BY line;

-- name: merge_contacts
INSERT INTO aliases SELECT * FROM unnest(:in_file::text[], :here::text[]) ON CONFLICT DO NOTHING;

-- name: rename_contacts
UPDATE new_contacts AS new SET name = given.name, aliases = given.aliases
FROM jsonb_to_recordset(:contacts::jsonb) AS given (id text, name text, aliases text[]) WHERE given.id = new.id;

-- name: retire_unsupported
-- A document here supports no fact from another text of it (the knowledge service says which have one), from an entry
-- that stands for another fact here, or that it has let go of.
WITH void AS (
    SELECT line FROM new_fact_sources JOIN aliases ON in_file = 'text_' || document_id
    UNION
    SELECT line FROM new_fact_sources AS new JOIN fact_sources AS old USING (document_id, entry_hash)
    WHERE account_id = :account AND old.fact_id <> new.fact_id
    UNION
    SELECT line FROM new_fact_sources JOIN former_sources USING (document_id, fact_id) WHERE account_id = :account
), dropped AS (
    DELETE FROM new_fact_sources WHERE line IN (SELECT line FROM void) RETURNING *
), former AS (
    INSERT INTO new_former_sources (line, document_id, fact_id) SELECT line, document_id, fact_id FROM dropped
), retired AS (
    UPDATE new_facts SET state = 'retired', conflict_id = NULL
    WHERE state IN ('active', 'disputed') AND NOT standalone AND id IN (
        SELECT fact_id FROM dropped
        EXCEPT SELECT fact_id FROM new_fact_sources AS new WHERE NOT EXISTS (SELECT FROM void WHERE line = new.line)
    )
    RETURNING id
)
SELECT format('Facts drawn from another version of a document that is here came in as retired (%s).', count(*))
FROM retired WHERE NOT EXISTS (SELECT FROM facts WHERE account_id = :account AND id = retired.id) HAVING count(*) > 0;

-- name: prolong_twins
-- As with fact_add, saying a thing again never shortens its life. Only at the first merge, so that later edits stay.
WITH first_merged AS (
    SELECT here FROM aliases
    WHERE NOT EXISTS (SELECT FROM merged_ids WHERE account_id = :account AND (in_file, here) = (aliases.in_file, aliases.here))
), prolonged AS (
    UPDATE facts AS old SET
        standalone = old.standalone OR new.standalone,
        expires_at = CASE WHEN old.expires_at IS NOT NULL AND new.expires_at IS NOT NULL
            THEN greatest(old.expires_at, new.expires_at) END
    FROM new_facts AS new
    WHERE old.account_id = :account AND old.id = new.id AND old.id IN (SELECT here FROM first_merged)
        AND old.content = new.content AND new.state IN ('active', 'disputed') AND coalesce(new.expires_at > now(), true)
        AND (new.standalone > old.standalone OR coalesce(new.expires_at, 'infinity') > old.expires_at)
    RETURNING old.id
), queued AS (
    INSERT INTO outbox (task, account_id, record_id, due_at) SELECT 'index', :account, id, now() FROM prolonged
)
SELECT format('Facts that were here already now last as long as the file''s (%s).', count(*))
FROM prolonged HAVING count(*) > 0;

-- name: free_lone_facts
-- Its rivals were here already, and not in its conflict.
UPDATE facts SET state = 'active', conflict_id = NULL
WHERE account_id = :account AND conflict_id IN (
    SELECT conflict_id FROM facts WHERE account_id = :account AND conflict_id IN (SELECT conflict_id FROM new_facts)
    GROUP BY conflict_id HAVING count(*) = 1
);

-- name: false_selves
SELECT line FROM new_contacts WHERE is_self <> (id = replace(profile_id, 'profile_', 'contact_')) ORDER BY line LIMIT 1;

-- name: blank_facts
SELECT line FROM new_facts WHERE content ~ '^[ \t\r\n]*$' ORDER BY line LIMIT 1;
