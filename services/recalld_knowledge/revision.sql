-- name: update
UPDATE documents SET
    profile_id = :profile_id, title = :title, source = :source, tag_ids = :tag_ids, topic_ids = :topic_ids,
    digest = :digest, characters = :characters, chunk_count = :chunk_count, version = version + 1, updated_at = now()
WHERE account_id = :account AND id = :id
RETURNING *;

-- name: indexed_paths
SELECT id, CASE WHEN searchable THEN path END AS indexed_path FROM sections
WHERE account_id = :account AND document_id = :id;

-- name: searchable
SELECT id FROM sections WHERE account_id = :account AND document_id = :id AND searchable ORDER BY chunk;

-- name: put_sections
INSERT INTO sections AS old (account_id, id, document_id, chunk, start, heading, level, path, content, searchable)
SELECT :account, id, :document_id, :first::integer + place - 1, start, heading, level, path, content, searchable
FROM unnest(
    :ids::text[], :start::integer[], :heading::text[], :level::integer[], :path::text[], :content::text[],
    :searchable::boolean[]
) WITH ORDINALITY AS new (id, start, heading, level, path, content, searchable, place)
ON CONFLICT (account_id, id) DO UPDATE SET
    chunk = excluded.chunk, start = excluded.start, heading = excluded.heading, level = excluded.level,
    path = excluded.path, content = excluded.content, searchable = excluded.searchable
WHERE (old.chunk, old.start, old.heading, old.level, old.path, old.content, old.searchable) <> (
    excluded.chunk, excluded.start, excluded.heading, excluded.level, excluded.path, excluded.content,
    excluded.searchable
);

-- name: remove_sections
DELETE FROM sections WHERE account_id = :account AND id = ANY (:ids);
