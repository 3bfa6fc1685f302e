-- name: save
WITH history AS (
    INSERT INTO rule_changes (
        account_id, rule_id, number, kind, confirmation, key_name, surface, shown_version,
        slug, title, text, status, conditions, effect, evidence, is_global, version
    )
    SELECT :account, :id, coalesce(max(number), 0) + 1, :kind, :confirmation, :key_name, :surface, :shown_version,
        :slug, :title, :text, :status, :conditions, :effect, :evidence, :is_global, :version
    FROM rule_changes WHERE account_id = :account AND rule_id = :id
)
INSERT INTO rules (
    account_id, id, profile_id, slug, title, text, text_key, status, conditions, effect, evidence, confirmation, version
)
VALUES (
    :account, :id, CASE WHEN NOT :is_global THEN :profile::text END,
    :slug, :title, :text, :text_key, :status, :conditions, :effect, :evidence, :confirmation, :version
)
ON CONFLICT (account_id, id) DO UPDATE SET
    profile_id = excluded.profile_id, slug = :slug, title = :title, text = :text, text_key = :text_key, status = :status,
    conditions = :conditions, effect = :effect, evidence = :evidence, confirmation = :confirmation, version = :version,
    updated_at = now()
RETURNING *;

-- name: erase
DELETE FROM rules WHERE account_id = :account AND id = :id;

-- name: slug_holder
SELECT * FROM rules
WHERE account_id = :account AND slug = :slug AND status IN ('proposed', 'active') AND id <> :id
    AND CASE WHEN :is_global THEN profile_id IS NULL ELSE profile_id = :profile::text END;
