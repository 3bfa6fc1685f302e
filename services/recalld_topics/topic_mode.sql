-- name: enter
INSERT INTO topic_sessions (account_id, session_id, profile_id, topic_id, repository)
SELECT account_id, :session, profile_id, id, :repository FROM topics WHERE account_id = :account AND id = :id FOR KEY SHARE
ON CONFLICT (account_id, session_id) DO UPDATE
SET profile_id = excluded.profile_id, topic_id = excluded.topic_id, repository = excluded.repository, seen_at = now()
RETURNING topic_id;

-- name: forget
DELETE FROM topic_sessions WHERE account_id = :account AND seen_at < now() - :age::interval;

-- name: leave
DELETE FROM topic_sessions AS mode USING topics
WHERE mode.account_id = :account AND session_id = :session AND topics.account_id = :account AND topics.id = topic_id
RETURNING topics.*;

-- name: mode
-- At most one write a minute, since this runs before every filed write.
SELECT topic_id, profile_id, seen_at < now() - interval '1 minute' AS due
FROM topic_sessions WHERE account_id = :account AND session_id = :session;

-- name: note_sign_of_life
UPDATE topic_sessions SET seen_at = now() WHERE account_id = :account AND session_id = :session;

-- name: of_live_sessions
SELECT topic_id FROM topic_sessions
WHERE account_id = :account AND profile_id = :profile AND repository = :repository
    AND seen_at > now() - :live_for::interval
ORDER BY seen_at DESC LIMIT 1;
