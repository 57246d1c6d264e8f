from tests.rigs.stores import cli, store

__all__ = ["cli", "store"]
