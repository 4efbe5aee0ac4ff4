/** Puts items in layers, and breaks each long link into one bend for every layer that it passes. */

export const FREE = 0;
export const TOP = 1;
export const BOTTOM = 2;

/** The items of one frame. They form no cycle, and each link is listed after those that lead to it. */
export interface Level {
  /** The room that an item takes on each side of its anchor. */
  left: number[];
  right: number[];
  height: number[];
  pin: number[];
  from: number[];
  to: number[];
  /** Where a link leaves and arrives, from the anchors. */
  fromOffset: number[];
  toOffset: number[];
  /** Links with one number leave from one place, and run together for as long as they can. */
  bundle: number[];
}

/** Vertices are the items and then the bends. Segments join neighbouring layers. */
export interface Layers {
  items: number;
  layer: number[];
  /** Layer `l` has the vertices `order[starts[l]]` up to `order[starts[l + 1]]`. */
  order: Int32Array;
  starts: Int32Array;
  upper: number[];
  lower: number[];
  upperOffset: number[];
  lowerOffset: number[];
  /** For each link, the first bend of its bundle. The others follow it. */
  firstBend: Int32Array;
}

/** The places of `keys`, grouped by key. */
export function grouped(keys: ArrayLike<number>, count: number) {
  const starts = new Int32Array(count + 1);
  for (let i = 0; i < keys.length; i++) starts[keys[i] + 1]++;
  for (let key = 0; key < count; key++) starts[key + 1] += starts[key];
  const order = new Int32Array(keys.length);
  const next = starts.slice();
  for (let i = 0; i < keys.length; i++) order[next[keys[i]]++] = i;
  return { starts, order };
}

function assign({ pin, from, to }: Level): number[] {
  const first = pin.includes(TOP) ? 1 : 0;
  const layer = pin.map((kind): number => (kind === TOP ? 0 : first));
  const readers = new Int32Array(pin.length);
  for (let e = 0; e < from.length; e++) {
    layer[to[e]] = Math.max(layer[to[e]], layer[from[e]] + 1);
    readers[from[e]]++;
  }
  let last = 0;
  for (let v = 0; v < pin.length; v++) if (pin[v] === FREE) last = Math.max(last, layer[v]);
  for (let v = 0; v < pin.length; v++) if (pin[v] === BOTTOM) layer[v] = last + 1;

  // A side branch with no source in the main flow moves down to its reader.
  const isHeld = new Uint8Array(pin);
  for (let e = 0; e < from.length; e++)
    if (isHeld[from[e]] || readers[from[e]] > 1) isHeld[to[e]] = 1;
  const latest = new Int32Array(pin.length).fill(2 ** 30);
  for (let e = from.length - 1; e >= 0; e--) {
    if (isHeld[from[e]]) continue;
    latest[from[e]] = Math.min(latest[from[e]], layer[to[e]] - 1);
    layer[from[e]] = latest[from[e]];
  }
  return layer;
}

export function layersOf(level: Level): Layers {
  const { from, to, bundle, fromOffset, toOffset } = level;
  const layer = assign(level);
  const items = layer.length;
  const upper: number[] = [];
  const lower: number[] = [];
  const upperOffset: number[] = [];
  const lowerOffset: number[] = [];
  function join(above: number, below: number, leaves: number, arrives: number) {
    upper.push(above);
    lower.push(below);
    upperOffset.push(leaves);
    lowerOffset.push(arrives);
  }

  const longest = new Map<number, number>();
  for (let e = 0; e < from.length; e++) {
    const bends = layer[to[e]] - layer[from[e]] - 1;
    if (bends > (longest.get(bundle[e]) ?? 0)) longest.set(bundle[e], bends);
  }
  const trunks = new Map<number, number>();
  const firstBend = new Int32Array(from.length);
  for (let e = 0; e < from.length; e++) {
    const bends = layer[to[e]] - layer[from[e]] - 1;
    if (bends === 0) {
      join(from[e], to[e], fromOffset[e], toOffset[e]);
      continue;
    }
    let first = trunks.get(bundle[e]);
    if (first === undefined) {
      first = layer.length;
      trunks.set(bundle[e], first);
      for (let k = 0; k < (longest.get(bundle[e]) ?? 0); k++) {
        join(k ? first + k - 1 : from[e], first + k, k ? 0 : fromOffset[e], 0);
        layer.push(layer[from[e]] + k + 1);
      }
    }
    firstBend[e] = first;
    join(first + bends - 1, to[e], 0, toOffset[e]);
  }
  const count = layer.reduce((most, l) => Math.max(most, l + 1), 0);
  return {
    items,
    layer,
    ...grouped(layer, count),
    upper,
    lower,
    upperOffset,
    lowerOffset,
    firstBend,
  };
}
