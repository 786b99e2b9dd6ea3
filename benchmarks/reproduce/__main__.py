"""Repeats the thesis' experiments: python -m benchmarks.reproduce DATA_FOLDER

The folder holds mnist_2k.csv.gz and fashion_2k.csv.gz, itself or in tables/.
"""

import argparse
from pathlib import Path

from benchmarks.reproduce import line, online, pools
from benchmarks.reproduce.setups import Effort, find_tables

PARTS = {
    "toys": pools.toys,
    "svm": pools.with_svm,
    "forest": pools.with_forest,
    "query-time": pools.query_time,
    "online": online.main,
    "line": line.main,
}


def main() -> None:
    parts = [*PARTS, "corrections"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--thesis", action="store_true", help="the thesis' repeats and all of eer: many hours"
    )
    parser.add_argument(
        "--eer-runs",
        type=int,
        default=1,
        choices=range(1, 4),
        help="the least runs for the slow cells of eer (default: 1)",
    )
    parser.add_argument("--jobs", type=int, help="processes to use (default: one for each core)")
    args = parser.parse_args()
    if not (tables := find_tables(args.data)):
        parser.error(f"{args.data} holds no mnist_2k.csv.gz")
    for part in args.only:
        if part in PARTS:
            PARTS[part](Effort(tables=tables, thesis=args.thesis, jobs=args.jobs, eer_runs=args.eer_runs))
        else:
            from benchmarks.reproduce import corrections

            corrections.main(args.data, full=args.thesis)


if __name__ == "__main__":
    main()
