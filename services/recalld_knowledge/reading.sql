-- name: text_from
SELECT start, content FROM sections
WHERE account_id = :account AND document_id = :id AND start < :start::integer + :length
    AND start >= (SELECT max(start) FROM sections WHERE account_id = :account AND document_id = :id AND start <= :start)
    AND EXISTS (SELECT FROM documents WHERE account_id = :account AND id = :id AND digest = :digest)
ORDER BY start;

-- name: list
SELECT * FROM documents
WHERE account_id = :account AND profile_id = :profile AND seq < :after
    AND tag_ids @> :tag_ids
    AND (cardinality(:topic_ids::text[]) = 0 OR topic_ids && :topic_ids)
ORDER BY seq DESC LIMIT :limit;

-- name: sections
SELECT chunk, heading, level, content FROM sections
WHERE account_id = :account AND document_id = :id AND chunk BETWEEN :low AND :high
ORDER BY chunk LIMIT :limit;

-- name: tag_counts
SELECT tag_id, count(*) AS documents FROM documents, unnest(tag_ids) AS tag_id
WHERE account_id = :account AND profile_id = :profile AND tag_ids <> '{}'
GROUP BY tag_id;
