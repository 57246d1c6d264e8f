from pathlib import Path

_PACKAGE = Path(__file__).parent / "runner"


def pytest_ignore_collect(collection_path):
    """Collecting a module imports it, and some import PyTorch. Take only those with docstring examples."""
    if collection_path.suffix == ".py" and collection_path.is_relative_to(_PACKAGE):
        return b">>>" not in collection_path.read_bytes() or None
    return None
