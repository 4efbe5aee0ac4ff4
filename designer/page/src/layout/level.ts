/** Lays out the items of one frame. Links bend only between layers, so none crosses an item. */

import { columnsOf } from "./columns";
import { FREE, type Level, layersOf } from "./layers";
import { untangle } from "./order";

export interface Placed {
  /** Each item's anchor and top. */
  x: Float64Array;
  y: Float64Array;
  width: number;
  height: number;
  /** Calls `visit` with each point of a link. */
  follow(link: number, visit: (x: number, y: number) => void): void;
}

const LEAST_GAP = 19;
const PORT_GAP = 8;

export function layOut(level: Level): Placed {
  const layers = layersOf(level);
  const { items, layer, upper, lower, upperOffset, lowerOffset, firstBend } = layers;
  const x = columnsOf(level, layers, untangle(layers));

  let [low, high] = items ? [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY] : [0, 0];
  for (let v = 0; v < x.length; v++) {
    low = Math.min(low, x[v] - (v < items ? level.left[v] : 0));
    high = Math.max(high, x[v] + (v < items ? level.right[v] : 0));
  }
  for (let v = 0; v < x.length; v++) x[v] -= low;

  const count = layers.starts.length - 1;
  const [tall, slant] = [new Float64Array(count), new Float64Array(count)];
  const hasCards = new Uint8Array(count + 1);
  for (let v = 0; v < items; v++) {
    tall[layer[v]] = Math.max(tall[layer[v]], level.height[v]);
    if (level.pin[v] === FREE) hasCards[layer[v]] = 1;
  }
  for (let s = 0; s < upper.length; s++) {
    const across = Math.abs(x[upper[s]] + upperOffset[s] - x[lower[s]] - lowerOffset[s]);
    slant[layer[upper[s]]] = Math.max(slant[layer[upper[s]]], across);
  }
  const top = new Float64Array(count);
  for (let l = 1; l < count; l++) {
    const least = hasCards[l - 1] && hasCards[l] ? LEAST_GAP : PORT_GAP;
    top[l] = top[l - 1] + tall[l - 1] + least + Math.round(Math.min(slant[l - 1] / 7, 70));
  }

  return {
    x,
    y: new Float64Array(items).map((_, v) => top[layer[v]]),
    width: high - low,
    height: count ? top[count - 1] + tall[count - 1] : 0,
    follow(link, visit) {
      const [from, to] = [level.from[link], level.to[link]];
      const first = layer[from];
      const start = x[from] + level.fromOffset[link];
      visit(start, top[first] + level.height[from]);
      visit(start, top[first] + tall[first]);
      for (let l = first + 1; l < layer[to]; l++) {
        const bend = x[firstBend[link] + l - first - 1];
        visit(bend, top[l]);
        visit(bend, top[l] + tall[l]);
      }
      visit(x[to] + level.toOffset[link], top[layer[to]]);
    },
  };
}
