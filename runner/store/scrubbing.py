"""Take out of a run's description what belongs to one person or one machine: folders, secrets, consent."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from runner.digest import canonical
from runner.store.python_calls import is_python_call, with_arguments, with_texts
from runner.store.records import LeaderboardRow, Run

Secrets = Mapping[str, str]
"""Each secret value of a parameter, and what to put in its place."""

_ABSOLUTE = re.compile(r"[/\\]|~[/\\]|\.\.?[/\\]|[A-Za-z]:[/\\]")
# Their values may have a slash in them, and are part of what a replay must repeat.
_VERBATIM = ("--models", "--api-base", "--param", "--shard", "--columns", "--name")
_PERSONAL = ("--cache", "--allow-restricted")
_OWN_FILES = ("--config", "--prompts", "--providers-dir", "--labels", "--corrections")
_PATHS = (*_OWN_FILES, "--data", "--answers", "--vocab", "--strategy")
_MODEL_FOLDERS = ("--embedding-model", "--example-model")


def file_name(path: str) -> str:
    return PureWindowsPath(path).name  # It splits at either slash.


def without_folders(value: Any) -> Any:
    """A JSON value, with each path in it cut to its last part."""
    if isinstance(value, str):
        return file_name(value) if _ABSOLUTE.match(value) else value
    if isinstance(value, dict):
        return {name: without_folders(inner) for name, inner in value.items()}
    return [without_folders(inner) for inner in value] if isinstance(value, list) else value


def scrubbed_command(command: str, cache: str, secrets: Secrets) -> str:
    """The command as a colleague would give it, beside the bundle `cache` and the files that it names."""
    if command.startswith("#") or not command:
        return command
    if is_python_call(command):
        return _scrubbed_call(command, cache, secrets)
    words = []
    for option, value in _options(command):
        if option in _PERSONAL or value in ("--yes", "-y"):
            continue
        if option == "--param" and any(canonical(secret)[1:-1] in value for secret in secrets):
            value = f"{value.partition('=')[0]}=(hidden)"
        elif option in _MODEL_FOLDERS:
            value = without_folders(value)
        elif option == "--strategy":
            value = ",".join(map(file_name, value.split(",")))
        elif option not in _VERBATIM:
            value = file_name(value) or value
        words += [option, value] if option else [value]
    return shlex.join([*words, "--cache", cache])


def _scrubbed_call(command: str, cache: str, secrets: Secrets) -> str:
    def scrubbed(name: str, text: str) -> str:
        option = f"--{name.replace('_', '-')}"
        if any(secret in text or canonical(secret)[1:-1] in text for secret in secrets):
            return "(hidden)"
        if option in _PATHS:
            return ",".join(map(file_name, text.split(",")))
        return str(without_folders(text)) if option in _MODEL_FOLDERS else text

    return with_arguments(with_texts(command, scrubbed, without=("allow_restricted", "yes")), cache=cache)


def files_named(command: str) -> list[str]:
    """The user's own files, apart from the data, that a command needs."""
    options = () if is_python_call(command) else _options(command)
    strategies = [each for option, value in options if option == "--strategy" for each in value.split(",")]
    files = [value for option, value in options if option in _OWN_FILES]
    files += [it if it.endswith(".py") else it.rpartition(":")[0] for it in strategies]
    return [file_name(each) for each in files if each]


def _options(command: str) -> list[tuple[str, str]]:
    """(option, its value), or ("", word) for a word that stands alone."""
    words, options = shlex.split(command)[::-1], []
    while words:
        word = words.pop()
        option, equals, value = word.partition("=")
        if word.startswith("--") and equals:
            options.append((option, value))
        elif word.startswith("--") and word != "--yes" and words and not words[-1].startswith("-"):
            options.append((word, words.pop()))
        else:
            options.append(("", word))
    return options


def without_secrets(value: Any, secrets: Secrets) -> Any:
    """Parameters, with each secret value replaced."""
    if isinstance(value, Mapping):
        return {name: without_secrets(inner, secrets) for name, inner in value.items()}
    if isinstance(value, list):
        return [without_secrets(inner, secrets) for inner in value]
    return secrets.get(value, value) if isinstance(value, str) else value


def without_paths(run: Run, data_path: str) -> Run:
    """The run with another path to its data, and no folder in the name of a local embedding model."""
    identity = dict(run.identity)
    if "variants" in identity:
        identity["variants"] = without_folders(identity["variants"])
    if "rows" in identity:
        identity["rows"] = {
            label: {**own, "variant": without_folders(own["variant"])}
            for label, own in identity["rows"].items()
        }
    return replace(run, identity=identity, data_path=data_path)


def scrubbed_run(run: Run, secrets: Secrets) -> Run:
    """The run with no secret in its parameters, or in the labels that show them."""
    rows = tuple(_scrubbed_row(row, secrets) for row in run.rows)
    labels = {old.label: new.label for old, new in zip(run.rows, rows, strict=True)}
    identity = dict(run.identity)
    for part in identity.keys() & {"models", "rows"}:
        identity[part] = {
            labels.get(name, name): {
                key: without_secrets(value, secrets) if key == "parameters" else value
                for key, value in settings.items()
            }
            for name, settings in identity[part].items()
        }
    if "labels" in identity:
        identity["labels"] = sorted(labels.values())
    return replace(run, identity=identity, rows=rows)


def _scrubbed_row(row: LeaderboardRow, secrets: Secrets) -> LeaderboardRow:
    variant = row.variant
    for secret, shown in secrets.items():
        variant = variant.replace(canonical(secret), canonical(shown))
        variant = re.sub(f"={re.escape(secret)}(?=, |$)", f"={shown}", variant)
    return replace(row, variant=variant)
