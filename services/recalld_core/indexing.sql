-- name: adopt_generation
INSERT INTO index_generations (task, generation) VALUES (:task, :generation)
ON CONFLICT (task) DO UPDATE SET generation = excluded.generation
WHERE index_generations.generation <> excluded.generation
RETURNING generation;
