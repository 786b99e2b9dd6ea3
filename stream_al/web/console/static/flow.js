// The way of the goods, drawn beside the picture's rows: a dot for each place, and a line for each link.

import { svg } from "./dom.js";
import { fold } from "./formats.js";

const LANE = 9; // Pixels between two lines.
const MOST_LANES = 4;

export class Flow {
  #groups; // For each row, the first and last row of its twins.
  #steps = new Set(); // The rows that pass their goods to the next row.
  #bypasses = []; // The other links, as { from, to, top, bottom, lane }.

  // `places` are { name, silent, twins }, one for each row.
  constructor(places, links) {
    this.places = places;
    const rows = new Map(places.map(({ name }, row) => [fold(name), row]));
    const twinned = (row, other) => places[row]?.twins?.some((twin) => rows.get(fold(twin)) === other);
    this.#groups = places.map((_, row) => {
      let [first, last] = [row, row];
      while (twinned(first, first - 1)) first--;
      while (twinned(last, last + 1)) last++;
      return { first, last };
    });
    for (const link of links) {
      const [from, to] = link.map((name) => this.#groups[rows.get(fold(name))]);
      if (from && to) this.#add(from.last, to.first);
    }
    this.width = LANE * (Math.max(0, ...this.#bypasses.map(({ lane }) => lane)) + 2);
  }

  #add(from, to) {
    if (to === from + 1) return this.#steps.add(from);
    if (this.#bypasses.some((other) => other.from === from && other.to === to)) return;
    const [top, bottom] = [Math.min(from, to), Math.max(from, to)];
    const taken = this.#bypasses.filter((other) => other.top <= bottom && top <= other.bottom);
    let lane = 1;
    while (lane < MOST_LANES && taken.some((other) => other.lane === lane)) lane++;
    this.#bypasses.push({ from, to, top, bottom, lane });
  }

  // One row's part of the drawing.
  draw(row) {
    const x = this.width - LANE + 2;
    const line = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2 });
    const { first, last } = this.#groups[row];
    const upright = (at, above, below) => [
      above && line(at, 0, at, "50%"),
      below && line(at, "50%", at, "100%"),
    ];
    const bypass = ({ to, top, bottom, lane }) => {
      const at = x - LANE * lane - 4;
      return [
        upright(at, row > top, row < bottom),
        (row === top || row === bottom) && line(at, "50%", x, "50%"),
        row === to && svg("svg", { x: x - 5, y: "50%" }, svg("path", { d: "M0 0l-6-4v8z" })),
      ];
    };
    return svg(
      "svg",
      { class: "flow", width: this.width, "aria-hidden": "true" },
      upright(x, this.#steps.has(row - 1), this.#steps.has(row)),
      [-3, 3].map((side) => upright(x + side, row > first, row < last)),
      this.#bypasses.filter(({ top, bottom }) => top <= row && row <= bottom).map(bypass),
      svg("circle", { cx: x, cy: "50%", r: 4.5, class: this.places[row].silent ? "silent" : null }),
    );
  }
}
