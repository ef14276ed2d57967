"""Run the benchmarks, and print each figure beside its target."""

import argparse
import subprocess
import sys
import traceback

from benchmarks.harness import machine, report, results
from benchmarks.harness.contestant import ROOT
from benchmarks.harness.groups import Group, groups_in, module_names
from benchmarks.harness.runner import run_apart

RESULTS = ROOT / "benchmarks" / "results.json"


def main() -> int:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("names", nargs="*", help="modules or groups; with none, all are saved")
    parser.add_argument("--save", action="store_true", help="merge into the published figures")
    parser.add_argument("--list", action="store_true", help="list the groups, and run none")
    parser.add_argument("--pages", action="store_true", help="rewrite the pages, and run none")
    options = parser.parse_args()
    saved = results.load(RESULTS)
    if options.pages:
        report.write(saved, ROOT)
        return 0
    groups, failed = _find_groups()
    if options.list:
        for name in groups:
            print(name, f"({saved[name].seconds:.0f} s)" if name in saved else "(never saved)")
        return bool(failed)
    if unknown := set(options.names) - {*groups, *module_names()}:
        parser.error(f"there is no {', '.join(unknown)}; see --list")
    chosen = [n for n in groups if not options.names or {n, _module(n)} & set(options.names)]
    if saves := options.save or not options.names:
        subprocess.check_call([sys.executable, "-m", "nearfit", "compile"])
    unimportable, missed = set(failed), []
    print(machine.describe(), flush=True)
    for name in chosen:
        print(name, flush=True)
        saved[name] = result = run_apart(groups[name])
        print(f"  {'FAILED after' if result.n_failures else 'in'} {result.seconds} s", flush=True)
        failed += [name] * bool(result.n_failures)
        missed += [f"{name}: {report.printed(row)}" for row in result.rows if row.is_missed]
        if saves:
            # In the order of the code, without the groups that it no longer has.
            kept = [*groups, *(n for n in saved if _module(n) in unimportable)]
            results.save({n: saved[n] for n in kept if n in saved}, RESULTS)
    print(f"\nTargets missed: {len(missed)}", *missed, sep="\n  ")
    print(f"Failed: {len(failed)}", *failed, sep="\n  ")
    if saves:
        report.write(results.load(RESULTS), ROOT)
    return bool(failed)


def _find_groups() -> tuple[dict[str, Group], list[str]]:
    """By name; and the modules that do not import."""
    groups, failed = {}, []
    for module_name in module_names():
        try:
            groups |= {group.name: group for group in groups_in(module_name)}
        except Exception:
            traceback.print_exc()
            failed.append(module_name)
    return groups, failed


def _module(group_name: str) -> str:
    return group_name.partition(".")[0]


if __name__ == "__main__":
    sys.exit(main())
