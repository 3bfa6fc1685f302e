CREATE VIEW run_details AS
SELECT *, (SELECT count(*) FROM run_steps WHERE account_id = runs.account_id AND run_id = id AND failed) AS failed_count
FROM runs;
