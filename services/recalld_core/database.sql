-- name: lock
SELECT pg_advisory_xact_lock(hashtextextended(:account || '/' || :name, hashtext(current_setting('search_path'))));
