"""Checks the engine with other people's tools. docs/verification.md says what each check shows."""

import argparse
import sys
import tempfile
from pathlib import Path

from flow.design import FlowError

from . import coverage, memories, primitives, proofs, self_test, simulation

CHECKS = {
    "proofs": proofs.check,
    "simulation": simulation.check,
    "coverage": coverage.check,
    "primitives": primitives.check,
    "memories": memories.check,
    "self-test": self_test.check,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/verify", description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--bugs", action="store_true", help="also seed bugs, which must be caught")
    parser.add_argument(
        "--only", default="", metavar="WORD", help="the cases with it in their name"
    )
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the tools' files there")
    options = parser.parse_args()

    verdicts = []
    with tempfile.TemporaryDirectory(prefix="ferry-verify-") as temporary:
        folder = (options.work or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for outcome in CHECKS[options.check](folder, options.bugs, options.only):
                verdict = "ok" if outcome.passed else "FAILED"
                print(f"{verdict:<7}{outcome.subject}: {outcome.detail}", flush=True)
                verdicts.append(outcome.passed)
        except FlowError as error:
            print(f"verify: {error}", file=sys.stderr)
            return 1
    if not verdicts:
        parser.error(f'no case has "{options.only}" in its name')
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
