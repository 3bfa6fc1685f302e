-- name: named
-- An id comes before a slug, a live rule before one that is not, and the profile's own before a global one.
WITH asked AS (
    SELECT * FROM unnest(:ids::text[], :slugs::text[]) WITH ORDINALITY AS asked (id, slug, position)
), found AS (
    SELECT position, true AS by_id, rules.* FROM asked JOIN rules USING (id) WHERE account_id = :account
    UNION ALL
    SELECT position, false, rules.* FROM asked JOIN rules USING (slug) WHERE account_id = :account
)
SELECT DISTINCT ON (position) * FROM found
WHERE covers(profile_id, :profile) AND (status <> 'deleted' OR :with_deleted)
ORDER BY position, by_id DESC, (:active_first AND status = 'active') DESC, status IN ('proposed', 'active') DESC,
    profile_id NULLS LAST, seq DESC;
