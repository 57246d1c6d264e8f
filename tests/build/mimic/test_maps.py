import gzip

import pytest

from runner.build.mimic.maps import load_maps
from tests.rigs.invented_mimic import write_hospital


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_map_is_read_however_it_was_saved(tmp_path, encoding):
    root = write_hospital(tmp_path, d_labitems_to_loinc="2,Sodium,Blood,Chemistry,2951-2,Sodium in Sérum")
    path = root / "vocab" / "d_labitems_to_loinc.csv.gz"
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).decode().encode(encoding)))
    assert load_maps(root / "vocab").labs.titles == {"2951-2": "Sodium in Sérum"}
