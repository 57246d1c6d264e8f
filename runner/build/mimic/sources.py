"""The open files that can be downloaded: the demo's tables and the code maps, each with its checksum."""

from collections.abc import Mapping
from pathlib import Path

from runner.build.download import fetch
from runner.build.mimic.tables import MODULES, table_file
from runner.digest import file_sha256
from runner.errors import InputError
from runner.folders import home

HIERARCHY = "ComponentHierarchyBySystem"

_GITHUB = "https://raw.githubusercontent.com"
_MIMIC_CODE = f"{_GITHUB}/MIT-LCP/mimic-code/c7e07560dc847e32cbb0b2890213e8e7cbd8bc7e/mimic-iv/mapping"
_ETHOS = f"{_GITHUB}/ipolharvard/ethos-ares/2d54383997318eb52f3d47b5969a66fc166b71ff/src/ethos/tokenize/maps"
MAPS = {
    "d_labitems_to_loinc": (
        f"{_MIMIC_CODE}/d_labitems_to_loinc.csv",
        "f7ef583bb2669cbf8f450e1b629dd83161c1d3f2f3ebe6abd2ff8111570e86b8",
    ),
    "atc_coding": (
        f"{_ETHOS}/atc_coding.csv.gz",
        "736f70eb271bd2b5989c903b7c736fb4c55d798e75fc86b70ebe500dee816fc1",
    ),
}

_DEMO_PROJECTS = {"hosp": "mimic-iv-demo", "ed": "mimic-iv-ed-demo"}
# The SHA-256 of each table of release 2.2: as PhysioNet publishes it, then unpacked.
_DEMO_CHECKSUMS = {
    "admissions": (
        "910b9f160ffdf1e08ea673585393f347c773ccc87d66875c627584a903ae8493",
        "b08247c945ce0c69c505cf3427c6442135b89d9ea6315a89d4adb7b1733ce1d4",
    ),
    "patients": (
        "59dcc6cd8450ddf03ad32cc7d76e41caa4c9633541715987f590c74835cf6fae",
        "d6f7f45cad83a977cfe40cf80572ad13df3970071c5f91bf2fd319c3903516f0",
    ),
    "diagnoses_icd": (
        "958565670c0b3903c0c12825366dc2bae8561d2d55f16feac0c949dd630ed3e4",
        "ffb493244933ae7e1cbb17183f78a2e65625bd253489c01d376bfdc49df774af",
    ),
    "procedures_icd": (
        "68f21dcba9ae0c4b7faa3ef38aa950a8ebeb6d167bc74416314dccdcf28674e0",
        "03161547a84ac86657f27c4fedd5d5f1e1b391b29e3faa53a6e6171e141b9fb6",
    ),
    "d_icd_diagnoses": (
        "0f715a3c4c5e44400305d4deb86ff648e499a3bfcb946f353e8b030022d3ec06",
        "e1eaafe3916f25cb2162dc95c31c280d834434531afa3a91b40bdf9943e58d2b",
    ),
    "d_icd_procedures": (
        "a921a20fbf3220e2a7fe874d6392d671c1cc769a001ef0a7841b80eb01030bb6",
        "ce5e256bc06ff8e2071e190799fe3bb99bd58be4d66d6b81276d61bfe9f65688",
    ),
    "d_labitems": (
        "72ea5f020469fd24543bd98ab3bd0a4f645a5a4b7802d9d52af20d736f9d76db",
        "6a758494be345531d17ff3f2efcb0fefad78e7bfce83a4168f4ab5132e148856",
    ),
    "services": (
        "28306d68e952fe2cc9ef6e60b0afda93c27d7a06bee8ef39e71ccc4de5ded793",
        "78d0093c8829fa86dd1c1895128e62615d0da15a8faa4123f0ecfe00213dfcc7",
    ),
    "transfers": (
        "41151539886d12d57159b65ffe4d7df5a7ef8ceb7cd113ea9a56fbfbfd78a87c",
        "75a8f8c8bcaecb57406bbec43aa1cffee72cf2b91195a949aa7f21426432da8b",
    ),
    "prescriptions": (
        "33c392ba5b9299b08eca0a61911ba106f0aebdba26ed31b856bb9ffd49fe3654",
        "3865f9f13bec8bdfa6eca6205d26d1a55c40051a5c7d396609a68e532775db9d",
    ),
    "labevents": (
        "d51a4cf1ea63245abe7d544b0d50a928e9ee2ec5eb9a5ce85500aed0bd6c6dfc",
        "f3feb488a9b7c6039e47a30d4f0ff9cd869fedf0e02df6c250d7405c0db1a8d9",
    ),
    "edstays": (
        "fc185cb111a70e9dfd8457c6e1da4f9366dee729e072282995dcd7045a5a3c52",
        "42d912546ef8f514df020f554000ab3e14788ef369d088334dee21cb51be50b7",
    ),
    "triage": (
        "086dadcb49adc5f24bdda0e342ec9cf0fbcb2e9595516c5c101d408434e1e09b",
        "a0418ccaeaf9ac6c1528ce3c68df83f45e391f98819013ee37f6ee864c6fbb76",
    ),
    "medrecon": (
        "efdab040cede0ef19997d6c5f55f3e8cbaccdfdf7b502fc779420ddcbf47804c",
        "dcce54a2b4bd975c7d626ecb1aa3116a7176fb49ac90e0961b12df5a7eb39ffe",
    ),
}


def is_open_demo(checksums: Mapping[str, str]) -> bool:
    """Whether every table that was read is the open demo's. The demo has no notes."""
    return all(checksum in _DEMO_CHECKSUMS.get(table, ()) for table, checksum in checksums.items())


def fetch_demo() -> Path:
    """The folder of the demo's tables, downloading those that are missing or damaged."""
    root = home() / "downloads" / "mimic-demo"
    for module, project in _DEMO_PROJECTS.items():
        for table in MODULES[module]:
            name = f"{module}/{table}.csv.gz"
            try:
                fetch(
                    f"https://physionet.org/files/{project}/2.2/{name}",
                    _DEMO_CHECKSUMS[table][0],
                    root / name,
                )
            except InputError as error:
                raise InputError(
                    f"{error}\nTo supply every table at once, copy the hosp folder of "
                    "https://physionet.org/content/mimic-iv-demo/2.2/ and the ed folder of "
                    f"https://physionet.org/content/mimic-iv-ed-demo/2.2/ into {root}."
                ) from None
    return root


def keep_pinned_maps(vocab: Path) -> None:
    """File those of the user's maps that are the pinned ones as downloads, to need `--vocab` only once."""
    for name, (url, sha256) in MAPS.items():
        if (path := table_file(vocab, name)) and file_sha256(path) == sha256:
            target = _download_path(url)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(path.read_bytes())


def _download_path(url: str) -> Path:
    return home() / "downloads" / "vocab" / url.rpartition("/")[2]


def map_files(vocab: Path | None) -> dict[str, Path]:
    """Each map's file: the one in `vocab`, else the pinned download. LOINC's own tree needs a login."""
    if vocab is not None and not vocab.is_dir():
        raise InputError(f"--vocab needs a folder, and {vocab} is not one.")
    files = {name: path for name in (*MAPS, HIERARCHY) if vocab and (path := table_file(vocab, name))}
    missing = {name: source for name, source in MAPS.items() if name not in files}
    for name, (url, sha256) in missing.items():
        try:
            files[name] = fetch(url, sha256, _download_path(url))
        except InputError as error:
            urls = "".join(f"\n  {url}" for url, _ in missing.values())
            folder = vocab or "a folder, and name it with --vocab"
            raise InputError(f"{error}\nOr put these in {folder}:{urls}") from None
    return dict(sorted(files.items()))
