"""Hold many random programs to the oracle: python -m tests.programs.campaign --count 100000"""

import argparse
import collections
import itertools
import sys
import time
import traceback
import warnings

import samegrad as sg

from .trial import MODES, TOLERANCES, Trial, without_compiler


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--mode", choices=MODES, default="eager")
    parser.add_argument("--replay", action="store_true", help="trace, but do without the backend's compiler")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--show", action="store_true", help="print every program, not only those that fail")
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--count", type=int)
    length.add_argument("--minutes", type=float)
    options = parser.parse_args(arguments)

    device, start = sg.device(options.device), time.monotonic()
    device = without_compiler(device) if options.replay else device
    features, worst, failed, count, redrawn = collections.Counter(), {}, [], 0, 0
    for seed in itertools.islice(itertools.count(options.first), options.count):
        if options.minutes is not None and time.monotonic() - start > 60 * options.minutes:
            break
        count += 1
        try:
            trial = Trial(seed, options.mode, device)
            features.update(trial.features)
            redrawn += trial.redrawn
            with warnings.catch_warnings(action="error"):  # such as that `jit` has given up compiling
                error = trial.check()
        except Exception:
            failed.append(seed)
            print(f"Seed {seed} failed.\n{traceback.format_exc(-6)}", flush=True)
        else:
            worst[trial.dtype] = max(worst.get(trial.dtype, (0, seed)), (error, seed))
            if options.show:
                print(trial, end="\n\n")
        if count % 10_000 == 0:
            print(f"{count:,} programs so far, {len(failed)} failed", flush=True)

    seconds = time.monotonic() - start
    print(f"{count:,} programs from seed {options.first}, {options.mode} on {device}, in {seconds:.0f} s")
    for feature, holders in sorted(features.items()):
        print(f"{holders:>9,}  {feature}")
    print(f"{redrawn:,} more were drawn and not run, since the oracle found their values too large")
    for dtype, (error, seed) in sorted(worst.items()):
        print(f"largest error in {dtype}: {error:.2g} at seed {seed}, where {TOLERANCES[dtype]:g} is allowed")
    print(f"{len(failed)} failed", *failed[:100])
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
