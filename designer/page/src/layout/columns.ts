/** Gives each vertex its x. Vertices are joined into straight columns, which then move as one. */

import { grouped, type Layers, type Level } from "./layers";
import { sortRun } from "./order";

const GAP = 22;
const LINK_GAP = 13;
const ROUNDS = 6;
// By the bends at a segment's ends. A long link is kept straight first, and then a chain of items.
const PRIORITY = [-1e9, 0, -2e9];

/** A vertex's column is named by its top vertex, and it lies `shift` from that one. */
function align(level: Level, layers: Layers, place: Float64Array) {
  const { items, layer, starts, upper, lower, upperOffset, lowerOffset } = layers;
  const count = starts.length - 1;
  const gaps = grouped(
    upper.map((v) => layer[v]),
    count,
  );
  const { order } = gaps;

  // The path with the most items on it is the one to keep straight.
  const length = (v: number) => (v < items ? Math.ceil(level.height[v] / 64) : 0);
  const [above, below] = [new Int32Array(layer.length), new Int32Array(layer.length)];
  for (let i = 0; i < order.length; i++) {
    const [a, b] = [order[i], order[order.length - 1 - i]];
    above[lower[a]] = Math.max(above[lower[a]], above[upper[a]] + length(upper[a]));
    below[upper[b]] = Math.max(below[upper[b]], below[lower[b]] + length(lower[b]));
  }
  const keys = new Float64Array(upper.length);
  for (let s = 0; s < upper.length; s++) {
    const bends = (upper[s] < items ? 0 : 1) + (lower[s] < items ? 0 : 1);
    const slant = Math.abs(place[upper[s]] - place[lower[s]]);
    keys[s] = PRIORITY[bends] - above[upper[s]] - below[lower[s]] + slant / (slant + 1);
  }

  const column = new Int32Array(layer.length).map((_, v) => v);
  const shift = new Float64Array(layer.length);
  const taken: number[] = []; // in one gap, from left to right
  for (let l = 0; l < count; l++) {
    sortRun(order, gaps.starts[l], gaps.starts[l + 1], keys);
    taken.length = 0;
    for (let i = gaps.starts[l]; i < gaps.starts[l + 1]; i++) {
      const s = order[i];
      let [low, high] = [0, taken.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if (place[upper[taken[middle]]] < place[upper[s]]) low = middle + 1;
        else high = middle;
      }
      // Columns that crossed or met could not be put side by side.
      if (low > 0 && place[lower[taken[low - 1]]] >= place[lower[s]]) continue;
      if (low < taken.length) {
        const next = taken[low];
        if (upper[next] === upper[s] || place[lower[next]] <= place[lower[s]]) continue;
      }
      taken.splice(low, 0, s);
      column[lower[s]] = column[upper[s]];
      shift[lower[s]] = shift[upper[s]] + upperOffset[s] - lowerOffset[s];
    }
  }
  return { column, shift };
}

export function columnsOf(level: Level, layers: Layers, place: Float64Array): Float64Array {
  const { items, layer, order, upper, lower, upperOffset, lowerOffset } = layers;
  const { column, shift } = align(level, layers, place);
  const total = layer.length;

  // Each pair of neighbours in a layer keeps its columns a distance apart.
  const [west, east, distance]: number[][] = [[], [], []];
  for (let i = 1; i < total; i++) {
    const [a, b] = [order[i - 1], order[i]];
    if (layer[a] !== layer[b]) continue;
    const gap = a < items && b < items ? GAP : LINK_GAP;
    const room = (a < items ? level.right[a] : 0) + gap + (b < items ? level.left[b] : 0);
    west.push(column[a]);
    east.push(column[b]);
    distance.push(shift[a] + room - shift[b]);
  }
  const [toEast, toWest] = [grouped(west, total), grouped(east, total)];

  const waiting = new Int32Array(total);
  for (const c of east) waiting[c]++;
  const sorted: number[] = [];
  for (let c = 0; c < total; c++) if (column[c] === c && !waiting[c]) sorted.push(c);
  const x = new Float64Array(total);
  for (const c of sorted) {
    for (let k = toEast.starts[c]; k < toEast.starts[c + 1]; k++) {
      const pair = toEast.order[k];
      x[east[pair]] = Math.max(x[east[pair]], x[c] + distance[pair]);
      if (--waiting[east[pair]] === 0) sorted.push(east[pair]);
    }
  }

  // Then each moves, within the room that it has, to where its links pull it.
  const [pulled, puller, wanted]: number[][] = [[], [], []];
  for (let s = 0; s < upper.length; s++) {
    const [a, b] = [column[upper[s]], column[lower[s]]];
    if (a === b) continue;
    const straight = shift[upper[s]] + upperOffset[s] - shift[lower[s]] - lowerOffset[s];
    pulled.push(a, b);
    puller.push(b, a);
    wanted.push(-straight, straight);
  }
  const pulls = grouped(pulled, total);
  for (let round = 0; round < ROUNDS; round++) {
    for (let i = 0; i < sorted.length; i++) {
      const c = sorted[round % 2 ? i : sorted.length - 1 - i];
      let sum = 0;
      for (let k = pulls.starts[c]; k < pulls.starts[c + 1]; k++) {
        sum += x[puller[pulls.order[k]]] + wanted[pulls.order[k]];
      }
      const count = pulls.starts[c + 1] - pulls.starts[c];
      let next = count ? sum / count : x[c];
      for (let k = toEast.starts[c]; k < toEast.starts[c + 1]; k++) {
        next = Math.min(next, x[east[toEast.order[k]]] - distance[toEast.order[k]]);
      }
      for (let k = toWest.starts[c]; k < toWest.starts[c + 1]; k++) {
        next = Math.max(next, x[west[toWest.order[k]]] + distance[toWest.order[k]]);
      }
      x[c] = next;
    }
  }
  return shift.map((own, v) => x[column[v]] + own);
}
