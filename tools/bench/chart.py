"""Draws the first case of each op, beside its best peer and its limit, as an SVG bar chart."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from bench.implementations import FOR_TOPK, ON_GPU
from bench.report import format_time
from bench.svg import Picture
from bench.topk_summary import Record, case_of, time_of

LEFT, LONGEST, RIGHT, TOP, BAR, GAP = 230, 400, 210, 32, 13, 9
PEER, OURS, LIMIT = "#b8b8b8", "#2171b5", "#333333"
PEERS = {each.name: each.title for each in FOR_TOPK + ON_GPU if each.exact and not each.is_ours}


def best_peer(record: Record) -> str | None:
    timed = [name for name in PEERS if time_of(record, name)]
    return min(timed, key=lambda name: time_of(record, name), default=None)


def draw(records: Sequence[Record]) -> Picture:
    picture = Picture()
    picture.write(GAP, 4, f"GPU time in µs on {records[0]['machine']['name']}; shorter is faster")
    y, drawn = TOP, set()
    for record in records:
        peer, ours = best_peer(record), time_of(record)
        if not peer or not ours or record["op"] in drawn:
            continue
        drawn.add(record["op"])
        picture.write(GAP, y, record["op"])
        picture.write(GAP, y + BAR + 2, str(case_of(record)), fill="#666666")
        bars = [
            (time_of(record, peer), PEER, PEERS[peer]),
            (ours, OURS, f"dlpack_ops, {time_of(record, peer) / ours:.1f}×"),
            (record["limit"], LIMIT, "the limit"),
        ]
        for time, colour, name in bars:
            length = LONGEST * time / max(bar[0] for bar in bars)
            picture.box(LEFT, y + 1, length, BAR - 2, colour, name)
            picture.write(LEFT + length + 4, y - 4, f"{format_time(time)} {name}")
            y += BAR
        y += GAP
    picture.resize(LEFT + LONGEST + RIGHT, y)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.chart", description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="what `bench --json` wrote")
    parser.add_argument("svg", type=Path, help="the file to write")
    parser.add_argument("--op", metavar="A,B", help="only these ops")
    args = parser.parse_args()
    records = [record for path in args.results for record in json.loads(path.read_text())]
    records = [r for r in records if not args.op or r["op"] in args.op.split(",")]
    if not any(best_peer(record) and time_of(record) for record in records):
        parser.error("no case has the times of ours and a peer")
    draw(records).save(args.svg)


if __name__ == "__main__":
    main()
