"""Find again the data that a stored run was made on."""

from contextlib import suppress
from pathlib import Path

from runner.cases import Dataset, load_dataset
from runner.cases.dataset import SAMPLE_CHECKSUM
from runner.cases.layout import Layout
from runner.errors import InputError
from runner.store.records import Invocation, Run


def layout_of(invocation: Invocation) -> Layout:
    """How the run's data was read."""
    return Layout.of(**invocation.settings.get("layout", {}))


def data_of(run: Run, invocation: Invocation) -> Dataset | None:
    """The run's data, if it is still there. Its gold may be read better now than when it was stored."""
    source = "sample" if run.identity["data"] == SAMPLE_CHECKSUM else Path(run.data_path)
    if source == "sample" or (run.data_path and (Path(source).is_file() or Path(source).is_dir())):
        with suppress(InputError):
            if (dataset := load_dataset(source, layout_of(invocation))).checksum == run.identity["data"]:
                return dataset
    return None
