"""Score and time the embedded model. docs/embedded-model.md has the figures."""

import argparse
from pathlib import Path

from bench.embedded import suites

CASES = Path(__file__).with_name("cases")

parser = argparse.ArgumentParser(prog="python -m bench.embedded", description=__doc__)
parser.add_argument("set", choices=["webmcp", "retrieval", "apps", "demos"])
parser.add_argument("folder", nargs="?", type=Path, help="of the public cases, for webmcp and retrieval")
parser.add_argument("--held-out", action="store_true", help="the half that nothing was tuned on")
parser.add_argument("--model", default="local")
options = parser.parse_args()
own_cases = CASES / f"{options.set}-{'held-out' if options.held_out else 'tuning'}.json"

if options.set == "demos":
    from bench.embedded import demos

    demos.score(own_cases, options.model)
elif options.set == "apps":
    suites.score(suites.apps(own_cases), options.model, strict=True)
else:
    chosen = getattr(suites, options.set)(options.folder, options.held_out)
    suites.score(chosen, options.model, picks=options.set == "retrieval")
