/** Finds blocks by name scope and by repetition.
 *
 * A block is a run of nodes in running order, so no path leaves it and comes back.
 */

import type { NodeRow } from "../data/types";

export interface Block {
  /** Stays the same across edits. */
  key: string;
  title: string;
  /** The nodes from `start` up to `end`. */
  start: number;
  end: number;
  parts: Part[];
  /** Equal for blocks with the same operators. */
  shape: number;
  repeats?: number;
}

/** A node's place, or a block. */
export type Part = number | Block;

const SMALLEST = 3;
const DEEPEST = 12;
const LONGEST_PERIOD = 600;
const MOST_PERIODS = 8;

const startOf = (part: Part) => (typeof part === "number" ? part : part.start);
const endOf = (part: Part) => (typeof part === "number" ? part + 1 : part.end);
const mix = (hash: number, value: number) => (Math.imul(hash ^ value, 0x9e3779b1) >>> 3) ^ hash;

function pathOf(node: NodeRow): string[] {
  if (!node.scopes) {
    const name = node.name.includes("/") ? node.name : (node.outputs[0] ?? "");
    const scopes = node.path ?? name.split("/").slice(0, -1).filter(Boolean);
    node.scopes = node.frame ? [node.frame, ...scopes] : scopes;
  }
  return node.scopes;
}

export function findBlocks(nodes: NodeRow[], byRepetition: boolean): Part[] {
  const codes = new Map<string, number>();
  const ops = nodes.map(({ op }) => {
    if (!codes.has(op)) codes.set(op, mix(codes.size + 1, 77));
    return codes.get(op) as number;
  });
  const scopes = nodes.map(pathOf);
  const shapeOf = (part: Part) => (typeof part === "number" ? ops[part] : part.shape);

  function block(key: string, title: string, parts: Part[]): Block {
    const [start, end] = [startOf(parts[0]), endOf(parts[parts.length - 1])];
    let shape = 1;
    for (let i = start; i < end; i++) shape = mix(shape + 1, ops[i]);
    return { key, title, start, end, parts, shape };
  }

  function byScope(start: number, end: number, depth: number, prefix: string): Part[] {
    const parts: Part[] = [];
    let seen: Map<string, number> | undefined;
    for (let i = start; i < end; ) {
      const name = depth < DEEPEST ? scopes[i][depth] : undefined;
      let last = i;
      // A node with no scope of its own, such as a new one, does not split a block.
      for (let j = i + 1; name !== undefined && j < end; j++) {
        if (scopes[j][depth] === name) last = j;
        else if (scopes[j].length) break;
      }
      const isFused = depth === 0 && nodes[i].frame;
      if (name === undefined || (last + 1 - i < SMALLEST && !isFused)) {
        parts.push(i++);
        continue;
      }
      seen ??= new Map();
      const count = seen.get(name) ?? 0;
      seen.set(name, count + 1);
      const key = `${prefix}/${name}${count ? `@${count}` : ""}`;
      const inner = byScope(i, last + 1, depth + 1, key);
      if (last + 1 - i === end - start && !isFused) return inner;
      parts.push(block(key, name, inner));
      i = last + 1;
    }
    return byRepetition ? repeated(parts, 0) : parts;
  }

  function repeated(parts: Part[], depth: number): Part[] {
    if (parts.length < 2 || depth > 3) return parts;
    const shapes = parts.map(shapeOf);
    const next = nextAlike(shapes);
    const found: Part[] = [];
    for (let i = 0; i < parts.length; ) {
      const [period, count] = longestRepeat(shapes, next, i);
      const size = endOf(parts[i + period - 1]) - startOf(parts[i]);
      if (count < 2 || (size < SMALLEST * 2 && count * size < 9)) {
        found.push(parts[i++]);
        continue;
      }
      const units: Part[] = [];
      for (let k = 0; k < count; k++, i += period) {
        const key = `${depth}:unit:${nodes[startOf(parts[i])].id}`;
        const members = parts.slice(i, i + period);
        units.push(
          period === 1 ? parts[i] : block(key, `Block ${k + 1}`, repeated(members, depth + 1)),
        );
      }
      const [first, last] = [units[0], units[count - 1]];
      const title =
        typeof first === "number" || typeof last === "number"
          ? nodes[startOf(first)].op
          : period === 1
            ? `${first.title} … ${last.title}`
            : "Repeated block";
      const key = `${depth}:repeat:${nodes[startOf(first)].id}`;
      found.push({ ...block(key, title, units), repeats: count });
    }
    return found;
  }

  return byScope(0, nodes.length, 0, "");
}

/** For each place, the next at which the same three shapes begin. */
function nextAlike(shapes: number[]): Int32Array {
  const next = new Int32Array(shapes.length).fill(-1);
  const latest = new Map<number, number>();
  for (let i = shapes.length - 3; i >= 0; i--) {
    const key = mix(mix(shapes[i], shapes[i + 1]) + 1, shapes[i + 2]) >> 2;
    next[i] = latest.get(key) ?? -1;
    latest.set(key, i);
  }
  return next;
}

/** The period and count that cover the most from `start` on; of two such, the shorter period. */
function longestRepeat(shapes: number[], next: Int32Array, start: number): [number, number] {
  const periods = [1, 2];
  for (let at = next[start]; at > 0 && periods.length < MOST_PERIODS; at = next[at]) {
    if (at - start <= LONGEST_PERIOD) periods.push(at - start);
    else break;
  }
  let best: [number, number] = [1, 1];
  for (const period of periods) {
    let end = start + period;
    while (end < shapes.length && shapes[end] === shapes[end - period]) end++;
    const count = Math.floor((end - start) / period);
    if (count > 1 && count * period > best[0] * best[1]) best = [period, count];
  }
  return best;
}

/** How deep blocks can be open with no more than `most` cards on show. */
export function openDepth(parts: Part[], most: number): number {
  let shown = parts;
  for (let depth = 0; ; depth++) {
    if (shown.every((part) => typeof part === "number")) return Number.POSITIVE_INFINITY;
    shown = shown.flatMap((part) => (typeof part === "number" ? [part] : part.parts));
    // One lone card would show nothing of the model.
    if (shown.length > most && (depth > 0 || parts.length > 3)) return depth;
    if (shown.length > most) return 1;
  }
}
