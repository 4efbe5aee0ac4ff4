/** Lays out each frame by itself, the innermost first. Links pass its edges at ports. */

import { BOTTOM, FREE, grouped, type Level, TOP } from "./layers";
import { layOut, type Placed } from "./level";

/** Boxes are in running order, a frame before what it holds. Links are listed by their target. */
export interface Problem {
  left: Float32Array;
  right: Float32Array;
  height: Float32Array;
  /** How far from its anchor a link may arrive. */
  reach: Float32Array;
  parent: Int32Array;
  from: Int32Array;
  to: Int32Array;
  bundle: Int32Array;
  offset: Float32Array;
}

export interface Solution {
  /** A box's anchor and top. A frame's anchor is its left edge. */
  x: Float64Array;
  y: Float64Array;
  /** Of frames. */
  width: Float64Array;
  height: Float64Array;
  /** Link `i` has the x and y from `firstPoint[i]` up to `firstPoint[i + 1]`. */
  points: Float64Array;
  firstPoint: Int32Array;
  size: [number, number];
}

const SIDE = 14;
const HEADING = 24;
const FOOT = 2;
const ARRIVALS = 16; // apart

class Frame {
  readonly level: Level = {
    ...{ left: [], right: [], height: [], pin: [] },
    ...{ from: [], to: [], fromOffset: [], toOffset: [], bundle: [] },
  };
  /** By bundle: a port's item, and the link that leads to it. */
  readonly ports = new Map<number, { item: number; link: number }>();
  /** Each link's ends, where they are ports of inner frames. */
  readonly ends: { link: number; side: "fromOffset" | "toOffset"; frame: Frame; item: number }[] =
    [];
  placed!: Placed;
  /** Of its contents: within it at first, and then in the drawing. */
  x = 0;
  y = 0;

  add(left: number, right: number, height: number, pin: number): number {
    this.level.left.push(left);
    this.level.right.push(right);
    this.level.height.push(height);
    return this.level.pin.push(pin) - 1;
  }

  /** An end is an item, and maybe a port in the frame that this item is. */
  join(from: End, to: End, bundle: number): number {
    const link = this.level.from.push(from.item) - 1;
    this.level.to.push(to.item);
    this.level.fromOffset.push(from.offset);
    this.level.toOffset.push(0);
    this.level.bundle.push(bundle);
    if (from.frame)
      this.ends.push({ link, side: "fromOffset", frame: from.frame, item: from.port });
    if (to.frame) this.ends.push({ link, side: "toOffset", frame: to.frame, item: to.port });
    return link;
  }
}

interface End {
  item: number;
  offset: number;
  frame?: Frame;
  port: number;
}

export function solve(problem: Problem): Solution {
  const { left, right, height, parent, from, to, bundle, offset } = problem;
  const count = parent.length;
  const root = new Frame();
  const frames: (Frame | undefined)[] = new Array(count);
  const around = (box: number) => (parent[box] < 0 ? root : (frames[parent[box]] as Frame));
  const [item, depth] = [new Int32Array(count), new Int32Array(count)];
  for (let box = 0; box < count; box++) {
    if (parent[box + 1] === box) frames[box] = new Frame();
    item[box] = around(box).add(left[box], right[box], height[box], FREE);
    depth[box] = parent[box] < 0 ? 0 : depth[parent[box]] + 1;
  }

  // A link is a chain of pieces: out of the frames around its source, and into its target's.
  const pieceFrame: Frame[] = [];
  const pieceLink: number[] = [];
  const firstPiece = new Int32Array(from.length + 1);
  const piece = (frame: Frame, link: number) => pieceFrame.push(frame) && pieceLink.push(link);
  for (let e = 0; e < from.length; e++) {
    let [a, b] = [from[e], to[e]];
    let end: End = { item: item[a], offset: offset[e], port: 0 };
    const entered: number[] = [];
    while (parent[a] !== parent[b]) {
      if (depth[b] > depth[a]) {
        b = parent[b];
        entered.unshift(b);
        continue;
      }
      const frame = around(a);
      let port = frame.ports.get(bundle[e]);
      if (!port) {
        const exit = frame.add(0, 0, 0, BOTTOM);
        port = { item: exit, link: frame.join(end, { item: exit, offset: 0, port: 0 }, bundle[e]) };
        frame.ports.set(bundle[e], port);
      }
      piece(frame, port.link);
      a = parent[a];
      end = { item: item[a], offset: 0, frame, port: port.item };
    }
    for (const box of entered) {
      const frame = frames[box] as Frame;
      let port = frame.ports.get(bundle[e]);
      if (!port) {
        const entry = frame.add(0, 0, 0, TOP);
        const target = { item: item[box], offset: 0, frame, port: entry };
        port = { item: entry, link: around(box).join(end, target, bundle[e]) };
        frame.ports.set(bundle[e], port);
      }
      piece(around(box), port.link);
      end = { item: port.item, offset: 0, port: 0 };
    }
    const last = around(to[e]);
    piece(last, last.join(end, { item: item[to[e]], offset: 0, port: 0 }, bundle[e]));
    firstPiece[e + 1] = pieceLink.length;
  }

  const sizes = () => new Float64Array(count);
  const solution = { x: sizes(), y: sizes(), width: sizes(), height: sizes() };
  const alike = new Map<string, Placed>();
  for (let box = count - 1; box >= -1; box--) {
    const frame = box < 0 ? root : frames[box];
    if (!frame) continue;
    for (const end of frame.ends) {
      frame.level[end.side][end.link] = end.frame.x + end.frame.placed.x[end.item];
    }
    frame.placed = placed(frame.level, alike);
    if (box < 0) break;
    // No link enters through the heading's text.
    const title = left[box] + right[box];
    const { x: entries, width: inner } = frame.placed;
    const clear = frame.level.pin.reduce(
      (most, pin, v) => Math.max(most, pin === TOP ? title - entries[v] : 0),
      0,
    );
    [frame.x, frame.y] = [Math.max((title - inner) / 2, SIDE, clear), HEADING];
    const width = Math.max(frame.x + inner + SIDE, title);
    const outer = around(box).level;
    outer.left[item[box]] = 0;
    outer.right[item[box]] = solution.width[box] = width;
    const foot = frame.level.pin.includes(BOTTOM) ? FOOT : SIDE;
    outer.height[item[box]] = solution.height[box] = frame.placed.height + HEADING + foot;
  }
  for (let box = 0; box < count; box++) {
    const [outer, frame] = [around(box), frames[box]];
    solution.x[box] = outer.x + outer.placed.x[item[box]];
    solution.y[box] = outer.y + outer.placed.y[item[box]];
    if (frame) [frame.x, frame.y] = [frame.x + solution.x[box], frame.y + solution.y[box]];
  }

  const points: number[] = [];
  const firstPoint = new Int32Array(from.length + 1);
  let [frame, start] = [root, 0];
  function visit(innerX: number, innerY: number) {
    const [x, y, n] = [Math.round((frame.x + innerX) * 8) / 8, frame.y + innerY, points.length];
    const goesOn = n >= start + 4 && points[n - 2] === x && points[n - 4] === x;
    if (goesOn) points[n - 1] = y;
    else points.push(x, y);
  }
  for (let e = 0; e < from.length; e++) {
    for (let p = firstPiece[e]; p < firstPiece[e + 1]; p++) {
      frame = pieceFrame[p];
      frame.placed.follow(pieceLink[p], visit);
    }
    firstPoint[e + 1] = start = points.length;
  }
  const routes = new Float64Array(points);
  spreadArrivals(problem, routes, firstPoint);
  return { ...solution, points: routes, firstPoint, size: [root.placed.width, root.placed.height] };
}

/** A model repeats its blocks, and equal ones are laid out once. */
function placed(level: Level, alike: Map<string, Placed>): Placed {
  if (level.pin.length > 400) return layOut(level);
  const bundles = level.bundle.map((bundle) => level.bundle.indexOf(bundle));
  const key = Object.values({ ...level, bundle: bundles }).join(";");
  const found = alike.get(key) ?? layOut(level);
  alike.set(key, found);
  return found;
}

/** Links arrive side by side, in the order in which they come. A straight one stays so. */
function spreadArrivals({ to, reach }: Problem, points: Float64Array, firstPoint: Int32Array) {
  const { starts, order } = grouped(to, reach.length);
  const comesFrom = (link: number) => points[firstPoint[link + 1] - 4];
  for (let box = 0; box < reach.length; box++) {
    const count = starts[box + 1] - starts[box];
    if (count < 2) continue;
    const links = order
      .subarray(starts[box], starts[box + 1])
      .sort((a, b) => comesFrom(a) - comesFrom(b));
    const anchor = points[firstPoint[links[0] + 1] - 2];
    const straight = links.findIndex((link) => comesFrom(link) === anchor);
    const middle = straight < 0 ? (count - 1) / 2 : straight;
    const step = Math.min(ARRIVALS, reach[box] / Math.max(middle, count - 1 - middle));
    links.forEach((link, i) => {
      if (comesFrom(link) !== anchor)
        points[firstPoint[link + 1] - 2] = anchor + (i - middle) * step;
    });
  }
}
