-- name: for_index
SELECT * FROM rules WHERE account_id = :account AND id = ANY (:ids) AND (status IN ('proposed', 'active')) IS TRUE;

-- name: all_for_index
SELECT account_id, id FROM rules WHERE status IN ('proposed', 'active');
