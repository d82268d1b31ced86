"""Measure the installed keylint on 20 released JAX packages, which the first run downloads, and 15 applications."""

import argparse
import shutil
import sys
from pathlib import Path

import audit
import counts
import differences
import planting
import precision
import recall
import releases
import scaling
import server
import speed
import verdicts


def executable(name):
    """An absolute path, since the runs happen in other folders."""
    path = shutil.which(name)
    if path is None:
        raise argparse.ArgumentTypeError(f"{name} is not an executable")
    return str(Path(path).absolute())


def build(name):
    return name if name.endswith(".json") else executable(name)


def parser():
    top = argparse.ArgumentParser(description=__doc__)
    top.add_argument("--keylint", type=executable, default="keylint", help="the command (default: keylint on PATH)")
    cache = Path.home() / ".cache" / "keylint-corpus"
    top.add_argument("--cache", type=Path, default=cache, help="where the packages are kept (default: %(default)s)")
    clones = "a folder with a git clone of each repository in the tables; adds the applications to the corpus"
    top.add_argument("--clones", type=Path, help=clones)
    top.add_argument("--repeats", type=int, default=3, help="time the quickest of this many runs (default: 3)")
    add = top.add_subparsers(dest="subcommand", required=True).add_parser
    add("rules", help="findings by rule").add_argument("--save", type=Path, help="also write them to this JSON file")
    add("confirm", help="verdicts of --confirm, and the time a finding")
    add("fixes", help="PRNGKey calls in each fix tier")
    add("speed", help="time and memory beside pyflakes; one file beside importing libcst")
    add("server", help="from an edit to its diagnostics, beside flake8; memory over 1,000 edits (needs pygls)")
    growth = add("scaling", help="time on generated inputs that grow tenfold")
    growth.add_argument("words", nargs="?", default="", help="only the inputs with these words in their title")
    add("audit", help="time and memory of keylint-audit beside a plain run (needs jax)")
    diff = add("diff", help="findings that differ between two builds")
    for name in ("old", "new"):
        diff.add_argument(name, type=build, help="a keylint executable, or a .json file from `rules --save`")
    add("shortcuts", help="exit with 1 if KEYLINT_NO_SHORTCUTS=1 changes a finding")
    add("precision", help="wrong, deliberate and harmful findings by labels.tsv (model-labelled); needs --clones")
    add("live-bugs", help="recall of live-bugs.tsv (model-labelled)")
    add("fixed-bugs", help="recall of fixed-bugs.tsv (model-labelled), before and after each fix; needs --clones")
    planted = add("planted", help="recall of slips that are planted in the corpus")
    planted.add_argument("seed", help="any text; each picks other slips")
    return top


def main():
    options = parser().parse_args()
    if options.subcommand in ("precision", "fixed-bugs") and not options.clones:
        parser().error(f"{options.subcommand} needs --clones")
    keylint = options.keylint

    def corpus():
        return releases.unpacked(options.cache, options.clones)

    match options.subcommand:
        case "rules":
            counts.by_rule(keylint, corpus(), options.save)
        case "confirm":
            verdicts.verdicts(keylint, corpus())
        case "fixes":
            counts.by_fix_tier(keylint, corpus())
        case "speed":
            speed.beside_peers(keylint, corpus(), options.repeats)
        case "server":
            server.while_editing(executable(f"{keylint}-server"), corpus(), options.repeats)
        case "scaling":
            scaling.scaling(keylint, options.repeats, options.words)
        case "audit":
            audit.beside_plain_runs(executable(f"{keylint}-audit"), options.repeats)
        case "diff":
            differences.between_builds(corpus(), options.old, options.new)
        case "shortcuts":
            sys.exit(differences.without_shortcuts(keylint, corpus()))
        case "precision":
            precision.precision(keylint, corpus())
        case "live-bugs":
            recall.live_bugs(keylint, corpus())
        case "fixed-bugs":
            recall.fixed_bugs(keylint, options.clones)
        case "planted":
            planting.planted_slips(keylint, corpus(), options.seed)


if __name__ == "__main__":
    main()
