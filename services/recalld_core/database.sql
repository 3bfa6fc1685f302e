-- name: ping
SELECT 1;

-- name: lock_migrations
-- One lock for all services, since their scripts may create the same extension.
SELECT pg_advisory_xact_lock(hashtextextended('recalld migrations', 0));
