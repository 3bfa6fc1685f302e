-- The repository that `source` is a path in, if the document was ingested from one.
ALTER TABLE documents ADD COLUMN repository text NOT NULL DEFAULT '';
