-- name: hits
SELECT DISTINCT ON (CASE WHEN :one_each THEN document_id ELSE sections.id END)
    sections.id, document_id, title, heading, chunk, content, sections.created_at
FROM unnest(:ids::text[]) WITH ORDINALITY AS asked (id, place)
-- OFFSET 0 keeps each lookup on its primary key, however stale the statistics are after a large write.
CROSS JOIN LATERAL (SELECT * FROM sections WHERE account_id = :account AND id = asked.id OFFSET 0) AS sections
CROSS JOIN LATERAL (SELECT * FROM documents WHERE account_id = :account AND id = document_id OFFSET 0) AS documents
WHERE profile_id = :profile AND searchable
ORDER BY CASE WHEN :one_each THEN document_id ELSE sections.id END, place;
