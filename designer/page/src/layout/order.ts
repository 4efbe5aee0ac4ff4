/** Orders each layer so that few links cross: every vertex goes to the mean of its neighbours. */

import { grouped, type Layers } from "./layers";

const SWEEPS = 5; // an odd number, so that the last goes down

/** Sorts in place, keeping the order of equal keys. Most layers have one to three vertices. */
export function sortRun(items: Int32Array, start: number, end: number, keys: Float64Array) {
  if (end - start > 24) {
    items.subarray(start, end).sort((a, b) => keys[a] - keys[b]);
    return;
  }
  for (let i = start + 1; i < end; i++) {
    const item = items[i];
    let j = i;
    for (; j > start && keys[items[j - 1]] > keys[item]; j--) items[j] = items[j - 1];
    items[j] = item;
  }
}

/** Returns each vertex's place, counted from the middle of its layer. */
export function untangle(layers: Layers): Float64Array {
  const { layer, order, starts, upper, lower, upperOffset, lowerOffset } = layers;
  const count = starts.length - 1;
  const place = new Float64Array(layer.length);
  const keys = new Float64Array(layer.length);
  const number = (l: number) => {
    const middle = (starts[l] + starts[l + 1] - 1) / 2;
    for (let i = starts[l]; i < starts[l + 1]; i++) place[order[i]] = i - middle;
  };
  for (let l = 0; l < count; l++) number(l);

  const sides = [
    { own: grouped(lower, layer.length), other: upper, offset: upperOffset },
    { own: grouped(upper, layer.length), other: lower, offset: lowerOffset },
  ];
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const { own, other, offset } = sides[sweep % 2];
    for (let step = 1; step < count; step++) {
      const l = sweep % 2 ? count - 1 - step : step;
      if (starts[l + 1] - starts[l] < 2) continue;
      for (let i = starts[l]; i < starts[l + 1]; i++) {
        const v = order[i];
        let sum = 0;
        for (let k = own.starts[v]; k < own.starts[v + 1]; k++) {
          const segment = own.order[k];
          // An offset breaks ties between the outlets of one vertex.
          sum += place[other[segment]] + offset[segment] / (2 * Math.abs(offset[segment]) + 400);
        }
        const neighbours = own.starts[v + 1] - own.starts[v];
        keys[v] = neighbours ? sum / neighbours : place[v];
      }
      sortRun(order, starts[l], starts[l + 1], keys);
      number(l);
    }
  }
  return place;
}
