-- name: incomplete_documents
WITH placed AS (
    SELECT document_id, length(content) AS characters,
        chunk = row_number() OVER in_order - 1 AND start = sum(length(content)) OVER in_order - length(content) AS in_place
    FROM new_sections WINDOW in_order AS (PARTITION BY document_id ORDER BY chunk)
), totals AS (
    SELECT document_id, count(*) AS chunks, sum(characters) AS characters, bool_and(in_place) AS in_place
    FROM placed GROUP BY document_id
)
SELECT line FROM new_documents AS new LEFT JOIN totals ON document_id = id
WHERE (chunk_count, new.characters, true) IS DISTINCT FROM (chunks, totals.characters, in_place)
ORDER BY line LIMIT 1;

-- name: large_documents
-- Masking may have taken a stored text past its limit.
SELECT line FROM new_documents WHERE chunk_count > :sections OR id IN (
    SELECT document_id FROM new_sections GROUP BY document_id
    HAVING sum(octet_length(regexp_replace(content, :mask, '', 'g'))) > :bytes
);

-- name: alias_other_texts
-- The file's text, `text_ID`, gives way to the one here. So memory knows not to tie that text's facts to the document.
INSERT INTO aliases SELECT 'text_' || old.id, old.digest
FROM new_documents AS new JOIN documents AS old ON old.account_id = :account AND old.id = new.id
WHERE (old.digest, old.profile_id) <> (new.digest, new.profile_id)
ON CONFLICT DO NOTHING;
