"""`faultlore train`."""

import argparse
import logging
from pathlib import Path

from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import printable
from faultlore_schemas.plant import TrainOptions
from faultlore_trainer.progress import log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("plants", type=Path, nargs="+", metavar="plant.toml")
    add("--out", type=Path, required=True, metavar="DIR", help="for many plants, DIR/NAME each")
    add("--device", help="cpu, cuda or cuda:N; default: train.device in plant.toml, else cpu")
    add("--no-key", action="store_true", help="leave your public key out, for an export to share")
    add = parser.add_argument_group("building on an export").add_argument
    add("--from", type=Path, dest="base", metavar="EXPORT", help="needs none of its recordings")
    add("--replace", action="append", default=[], metavar="SENSOR", help="retrain this sensor")
    add = parser.add_argument_group("many plants").add_argument
    add("--jobs", type=int, metavar="N", help="plants at a time; default: one for each core")
    add("--cluster", metavar="ADDRESS", help="a Dask scheduler whose workers do the fitting")


def run(args: argparse.Namespace) -> None:
    fleet = len(args.plants) > 1 or args.cluster
    if fleet and (args.base or args.replace or args.no_key):
        raise FaultloreError("--from, --replace and --no-key take one plant file and no cluster")
    if args.jobs is not None and args.jobs < 1:
        raise FaultloreError(f"--jobs must be 1 or more, not {args.jobs}")
    with blaming("--device"):
        TrainOptions(device=args.device or "cpu")
    (train_many if fleet else train_one)(args)


def train_one(args: argparse.Namespace) -> None:
    from faultlore_trainer.continuing import train_from

    plant, out, keys = args.plants[0], args.out, () if args.no_key else None
    export = train_from(args.base, plant, out, replaced=args.replace, device=args.device, keys=keys)
    print(printable(f"export {export.id} written to {out}"))
    estimates = export.manifest.validation.lines()
    if args.base and estimates and not export.manifest.bdmaff:
        print("As estimated at its last full training:")
    for line in estimates:
        print(printable(line))


def train_many(args: argparse.Namespace) -> None:
    from faultlore_trainer.fleet import cluster_workers, local_workers, train_fleet

    failures = 0
    with cluster_workers(args.cluster) if args.cluster else local_workers() as available:
        workers = available._replace(jobs=args.jobs or available.jobs)
        log.info("training %d plants, up to %d at a time", len(args.plants), workers.jobs)
        # Several plants' progress on one terminal could not be told apart.
        log.setLevel(logging.WARNING)
        for plant, succeeded, message in train_fleet(args.plants, args.out, workers, args.device):
            if succeeded:
                print(printable(f"{plant}: {message}"), flush=True)
            else:
                failures += 1
                log.error("error: %s: %s", plant, message)
    if failures:
        raise FaultloreError(f"{failures} of {len(args.plants)} plants failed")
