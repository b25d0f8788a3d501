"""Run the named benchmarks, or all of them, and print their figures."""

import argparse
import importlib
from pathlib import Path

names = sorted(
    path.stem for path in Path(__file__).parent.glob("[!_]*.py") if "\ndef run(" in path.read_text()
)
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
chosen = parser.parse_args().names or names
if unknown := set(chosen).difference(names):
    parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")

for name in chosen:
    print(f"== {name}", flush=True)
    for figure in importlib.import_module(f"benchmarks.{name}").run():
        print(f"   {figure}", flush=True)
