-- name: group
SELECT * FROM group_details WHERE account_id = :account AND (id = :id OR slug = :key OR name_key = :key);
