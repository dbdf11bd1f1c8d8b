"""From the store to tables, and from tables to the typed results that the report shows.

1. `store_reader` reads the stored fits in blocks, and `scoring` makes one pass over them:
   `per_task` scores each fit, and `per_replicate` the agreement among a dataset's resamples.
2. `summary` averages those over replicates and adds intervals.
3. `StudyTables` runs these steps on demand, and holds the store. `Results` is its public face.
4. `Scores` is the part of it that needs no store: the means, the replicates and the labels.
5. `overview`, `inference`, `paired_changes`, `error_control`, `most_stable` and `datasets` each
   turn a `StudyTables` into a small dataclass, which is all that a section of the report gets.

`columns` is the registry of the tables' columns.
"""
