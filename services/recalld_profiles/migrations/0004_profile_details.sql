CREATE VIEW profile_details AS
SELECT profiles.account_id, id, name, name_key, chat_defaults.profile_id IS NOT NULL AS is_chat_default,
    (
        SELECT coalesce(jsonb_agg(
            jsonb_build_object('dir', dir, 'recursive', recursive, 'automatic', automatic) ORDER BY dir, remote
        ), '[]')
        FROM routes WHERE account_id = profiles.account_id AND profile_id = id
    ) AS routes
FROM profiles LEFT JOIN chat_defaults ON chat_defaults.account_id = profiles.account_id AND chat_defaults.profile_id = id;
