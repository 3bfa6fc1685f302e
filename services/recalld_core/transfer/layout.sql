-- name: columns
SELECT attname AS name, format_type(atttypid, NULL) AS type, pg_get_expr(adbin, adrelid) AS fallback,
    NOT attnotnull OR adbin IS NOT NULL OR attidentity <> '' AS optional, attnum = ANY (conkey) AS in_key
FROM pg_attribute
JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = :table::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' AND attname <> 'account_id'
ORDER BY attnum;
