"""Draws the speed-ups of the topk-grid suite as an SVG heat map."""

import argparse
import bisect
import json
from collections.abc import Sequence
from pathlib import Path

from bench.svg import Picture
from bench.topk_summary import Record, case_of, speed_up, time_of, timed

CELL_WIDTH, CELL_HEIGHT, LEFT, TOP, GAP = 66, 22, 200, 78, 8
# A speed-up below the first step is red. Each further step is a darker blue.
STEPS = [1, 1.5, 2, 3, 5, 10]
COLOURS = ["#ef8a62", "#f0f4f8", "#d1e2f2", "#a6cbe4", "#6baed6", "#2171b5", "#08417b"]
FIRST_DARK = 5


def draw(records: Sequence[Record]) -> Picture:
    picture = Picture()
    write = picture.write
    columns = sorted({record["x"]["shape"][1] for record in records})
    write(GAP, 4, f"topk, sorted: speed-up over the best peer on {records[0]['machine']['name']}")
    write(LEFT, TOP - 2 * CELL_HEIGHT, "Columns")
    for i, count in enumerate(columns):
        write(LEFT + (i + 0.5) * CELL_WIDTH, TOP - CELL_HEIGHT, str(count), "middle")
    y, last_group, last_k = TOP - CELL_HEIGHT - GAP, None, None
    for record in records:
        group, k = record["group"], record["attributes"]["k"]
        if (group, k) != (last_group, last_k):
            y += CELL_HEIGHT + GAP * (group != last_group)
            write(LEFT - GAP, y, f"k {k}", "end")
        if group != last_group:
            write(GAP, y, group)
        last_group, last_k = group, k
        x = LEFT + columns.index(record["x"]["shape"][1]) * CELL_WIDTH
        shade = bisect.bisect(STEPS, speed_up(record))
        title = f"{case_of(record)}: {time_of(record):.1f} µs"
        picture.box(x + 1, y + 1, CELL_WIDTH - 2, CELL_HEIGHT - 2, COLOURS[shade], title)
        ink = "white" if shade >= FIRST_DARK else "black"
        write(x + CELL_WIDTH / 2, y, f"{speed_up(record):.2f}×", "middle", ink)
    picture.resize(LEFT + max(len(columns), 5) * CELL_WIDTH + GAP, y + CELL_HEIGHT + GAP)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.heat_map", description=__doc__)
    parser.add_argument("results", type=Path, help="what `bench topk-grid --json` wrote")
    parser.add_argument("svg", type=Path, help="the file to write")
    args = parser.parse_args()
    records = list(filter(speed_up, timed(json.loads(args.results.read_text()), "topk-grid")))
    if not records:
        parser.error(f"{args.results} has no cell of topk-grid with the times of ours and a peer")
    draw(records).save(args.svg)


if __name__ == "__main__":
    main()
