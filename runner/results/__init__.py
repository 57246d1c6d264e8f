"""What a stored run shows: scores, comparisons, subgroups and errors. Nothing here calls a model."""
