-- name: sources
SELECT entry_hash, facts.*,
    standalone OR EXISTS (
        SELECT FROM fact_sources AS others
        WHERE others.account_id = :account AND others.fact_id = facts.id AND others.document_id <> :document_id
    ) AS held_otherwise
FROM fact_sources JOIN facts ON facts.account_id = :account AND facts.id = fact_id
WHERE fact_sources.account_id = :account AND document_id = :document_id
ORDER BY seq;

-- name: drawn_from_it_alone
-- In any of its versions, and in any profile that it has been in.
SELECT * FROM facts
WHERE account_id = :account AND NOT standalone AND id IN (
    SELECT fact_id FROM fact_sources WHERE account_id = :account AND document_id = :document_id
    UNION SELECT fact_id FROM former_sources WHERE account_id = :account AND document_id = :document_id
) AND NOT EXISTS (
    SELECT FROM fact_sources WHERE account_id = :account AND fact_id = facts.id AND document_id <> :document_id
);

-- name: link
INSERT INTO fact_sources (account_id, document_id, entry_hash, fact_id)
SELECT :account, :document_id, unnest(:entry_hashes::text[]), unnest(:fact_ids::text[])
ON CONFLICT (account_id, document_id, entry_hash) DO UPDATE SET fact_id = excluded.fact_id;

-- name: unlink
DELETE FROM fact_sources
WHERE account_id = :account AND document_id = :document_id AND entry_hash = ANY (:entry_hashes);

-- name: copy_retired
INSERT INTO facts (account_id, id, profile_id, content, kind, status, state, standalone)
SELECT account_id, :new_id, :profile, content, :kind, status, state, false FROM facts WHERE account_id = :account AND id = :id
RETURNING id;

-- name: move
-- The facts that it replaced stay behind, and no longer lead to it.
WITH followers AS (
    UPDATE facts SET replaced_by = NULL WHERE account_id = :account AND replaced_by = :id
)
UPDATE facts SET
    profile_id = :profile, kind = :kind, subject_id = '', tag_ids = :tag_ids, topic_ids = '{}', conflict_id = NULL,
    replaced_by = NULL, state = CASE state WHEN 'disputed' THEN 'active' ELSE state END
WHERE account_id = :account AND id = :id
RETURNING *;
