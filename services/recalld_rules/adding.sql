-- name: most_alike
SELECT id, slug, title, text_key = :text_key AS same_text FROM binding_rules(:account, :profile)
WHERE text_key = :text_key OR id = ANY (:ids)
ORDER BY same_text DESC, array_position(:ids, id) LIMIT 1;

-- name: same_proposal
SELECT * FROM rules
WHERE account_id = :account AND status = 'proposed' AND text_key = :text_key AND text = :text
    AND covers(profile_id, :profile) AND (profile_id IS NULL) = :is_global
    AND conditions = :conditions AND effect = :effect AND :slug IN ('', slug) AND :title IN ('', title)
ORDER BY seq LIMIT 1;

-- name: slugs_like
SELECT slug FROM rules
WHERE account_id = :account AND status IN ('proposed', 'active') AND starts_with(slug, :stem)
    AND (:is_global OR covers(profile_id, :profile));
