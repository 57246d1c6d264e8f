"""The review sheet: a run's distinct phrases, for a person or a model to correct."""
