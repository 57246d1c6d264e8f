"""How many real replies are read exactly, and how many wrongly in silence.

python -m benchmarks.parsing_accuracy [--replies FILE] [--held-out] [--misses]
"""

import argparse
import time
from pathlib import Path
from statistics import fmean

from runner.parsing import parse
from tests.rigs.replies import is_exact, is_silently_wrong, names_each_item, read_replies


def _row(name, readings):
    pairs = [(found, reply.expected) for reply, found in readings]
    shares = [
        fmean(is_exact(*pair) for pair in pairs),
        fmean(is_silently_wrong(*pair) for pair in pairs),
        fmean(found.outcome == "unreadable" for found, _ in pairs),
        fmean(names_each_item(*pair) for pair in pairs),
    ]
    print(f"{name:<20}{len(pairs):>8}" + "".join(f"{share:>12.1%}" for share in shares))


def _show_miss(reply, found):
    ours, theirs = ([item.phrase for item in parsed.items] for parsed in (found, reply.expected))
    print(f"\n{reply.id}: {found.outcome}")
    print(f"  extra   {[phrase for phrase in ours if phrase not in theirs]}")
    print(f"  missing {[phrase for phrase in theirs if phrase not in ours]}")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--replies", type=Path, default=Path("../shared/data-outside/replies-dxgpt.jsonl"))
    options.add_argument("--held-out", action="store_true", help="also measure the held-out part")
    options.add_argument("--misses", action="store_true", help="show the misses of the seen part")
    arguments = options.parse_args()
    if not arguments.replies.is_file():
        options.error(f"{arguments.replies} is missing. Name the file with --replies.")
    replies = [reply for reply in read_replies(arguments.replies) if arguments.held_out or not reply.held_out]
    start = time.process_time()
    readings = [(reply, parse(reply.text, reply.task)) for reply in replies]
    seconds = time.process_time() - start
    seen = [reading for reading in readings if not reading[0].held_out]

    print(f"{'':<20}{'replies':>8}{'exact':>12}{'silent':>12}{'unreadable':>12}{'contained':>12}")
    for model in sorted({reply.group for reply in replies}):
        _row(model, [reading for reading in readings if reading[0].group == model])
    _row("Seen", seen)
    if arguments.held_out:
        _row("Held out", [reading for reading in readings if reading[0].held_out])
        _row("Whole", readings)
    print(f"\n{1000 * seconds / len(replies):.1f} ms of CPU time a reply")
    for reply, found in seen if arguments.misses else ():
        if not is_exact(found, reply.expected):
            _show_miss(reply, found)


if __name__ == "__main__":
    main()
