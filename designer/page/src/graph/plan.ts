/** Decides which cards and links there are, and states that as a problem for the layout. */

import type { NodeRow } from "../data/types";
import type { Problem } from "../layout/nested";
import { findBlocks, openDepth, type Part } from "./blocks";
import { blockCard, type Card, LABEL, labelWidth, nodeCard, portCard, STUB_GAP } from "./cards";
import { type Graph, reads } from "./graph";
import { shortType } from "./text";

export type Blocks = "auto" | "collapsed" | "expanded" | "none";

/** What the user has opened and closed. */
export interface Folding {
  blocks: Blocks;
  parameters: boolean;
  /** By a card's key, where it differs from the above. */
  open: Map<string, boolean>;
  /** Settled when the graph is first seen, so that an edit does not fold it anew. */
  settled?: { depth: number; byRepetition: boolean };
}

export interface Link {
  value: string;
  from: number;
  to: number;
  outlet: number;
}

export interface Plan {
  /** In running order. A frame comes before what it holds. */
  cards: Card[];
  links: Link[];
  /** Those that blocks count in. */
  nodes: NodeRow[];
  /** For each node's id, the card that shows or hides it. */
  homes: number[];
}

const MOST_CARDS = 200;
const SHARED = 4; // readers
const FAR = 8; // layers
const TOO_FAR = 100;
export const STUB_HEIGHT = 18;

/** `wanted` is a node to open the blocks around. */
export function plan(graph: Graph, folding: Folding, wanted?: number): Plan {
  const nodes = graph.nodes.filter((node) => !graph.isFolded(node));
  const { inputs, outputs, outer } = graph.outline;
  const cards: Card[] = [];
  const homes: number[] = [];
  const target = wanted === undefined ? -1 : nodes.findIndex((node) => node.id === wanted);
  const [parts, depth] = partsOf(nodes, folding);

  function add(parts: Part[], parent: number, level: number) {
    for (const part of parts) {
      const place = cards.length;
      if (typeof part === "number") {
        const node = nodes[part];
        const chosen = folding.open.size ? folding.open.get(`node:${node.id}`) : undefined;
        cards.push(nodeCard(graph, node, chosen ?? folding.parameters));
        homes[node.id] = place;
      } else {
        const key = `block:${part.key}`;
        if (part.start <= target && target < part.end) folding.open.set(key, true);
        const isOpen = folding.open.get(key) ?? level < depth;
        cards.push(blockCard(part, isOpen));
        if (isOpen) add(part.parts, place, level + 1);
        else for (let i = part.start; i < part.end; i++) homes[nodes[i].id] = place;
      }
      cards[place].parent = parent;
    }
  }

  const given = new Map<string, number>();
  for (const value of [...inputs, ...outer.filter((name) => !graph.stored.has(name))]) {
    given.set(value, cards.length);
    cards.push(portCard("input", value, inputs.includes(value) ? "" : "outer"));
  }
  add(parts, -1, 0);

  const links: Link[] = [];
  function outletOf(card: Card, value: string): number {
    const known = card.outlets.findIndex((outlet) => outlet.value === value);
    if (known >= 0) return known;
    const label = shortType(graph.types.get(value) ?? "");
    card.outlets = [...card.outlets, { value, label, offset: 0 }];
    return card.outlets.length - 1;
  }
  function link(value: string, producer: NodeRow | undefined, to: number, since: number) {
    const from = producer ? homes[producer.id] : given.get(value);
    if (from === undefined) {
      const isStored = graph.stored.has(value);
      if (!isStored || cards[to].kind === "output") cards[to].addStub(value, !isStored);
    } else if (from !== to || cards[to].node) {
      for (let i = since; i < links.length; i++) if (links[i].value === value) return;
      links.push({ value, from, to, outlet: outletOf(cards[from], value) });
    }
  }
  for (const card of cards) {
    for (const value of card.node?.outputs ?? (card.value === undefined ? [] : [card.value])) {
      if (value) outletOf(card, value);
    }
  }
  let [current, since] = [-1, 0];
  for (const node of nodes) {
    if (homes[node.id] !== current) [current, since] = [homes[node.id], links.length];
    const [values, sources] = [reads(node), graph.sources(node)];
    for (let i = 0; i < values.length; i++)
      if (values[i]) link(values[i], sources[i], current, since);
  }
  for (const value of new Set(outputs)) {
    cards.push(portCard("output", value));
    link(value, graph.producer(value), cards.length - 1, links.length);
  }
  return { cards, links: withoutLongLinks(cards, links), nodes, homes };
}

function partsOf(nodes: NodeRow[], folding: Folding): [Part[], number] {
  const { blocks } = folding;
  if (blocks === "none") return [nodes.map((_, place) => place), 0];
  const byRepetition = folding.settled?.byRepetition ?? nodes.length > MOST_CARDS;
  const parts = findBlocks(nodes, byRepetition || blocks === "collapsed");
  if (blocks !== "auto") return [parts, blocks === "expanded" ? Number.POSITIVE_INFINITY : 0];
  folding.settled ??= { depth: openDepth(parts, MOST_CARDS), byRepetition };
  return [parts, folding.settled.depth];
}

/** A mask that feeds every block would otherwise cross the whole drawing. */
function withoutLongLinks(cards: Card[], links: Link[]): Link[] {
  const depth = new Int32Array(cards.length);
  const readers = new Int32Array(cards.length);
  for (const { from, to } of links) {
    if (from < to) depth[to] = Math.max(depth[to], depth[from] + 1);
    readers[from]++;
  }
  // What only prepares a shared value for one reader belongs beside that reader.
  const isHeld = new Uint8Array(cards.length);
  for (const { from, to } of links) {
    if (readers[from] < 2 * SHARED && (isHeld[from] || readers[from] > 1)) isHeld[to] = 1;
  }
  const latest = new Int32Array(cards.length).fill(2 ** 30);
  for (let i = links.length - 1; i >= 0; i--) {
    const { from, to } = links[i];
    if (from >= to || isHeld[from]) continue;
    latest[from] = Math.min(latest[from], depth[to] - 1);
    depth[from] = latest[from];
  }
  const span = ({ from, to }: Link) => depth[to] - depth[from];
  const far = new Int32Array(cards.length);
  for (const link of links) if (span(link) > FAR) far[link.from]++;
  return links.filter((link) => {
    const isShared = far[link.from] >= SHARED && span(link) > FAR;
    if (link.from < link.to && !isShared && span(link) <= TOO_FAR) return true;
    cards[link.to].addStub(link.value, false);
    return false;
  });
}

/** Each card claims the room of its labels and stubs, which is why none of them overlap. */
export function problemOf({ cards, links }: Plan): Problem {
  const sizes = () => new Float32Array(cards.length);
  const [left, right, height, reach] = [sizes(), sizes(), sizes(), sizes()];
  const firstOutlet = new Int32Array(cards.length + 1);
  cards.forEach((card, i) => {
    let width = -6;
    for (const outlet of card.outlets) width += labelWidth(outlet.label) + 6;
    let x = -width / 2;
    for (const outlet of card.outlets) {
      outlet.offset = x + labelWidth(outlet.label) / 2;
      x += labelWidth(outlet.label) + 6;
    }
    for (const { offset } of card.outlets)
      card.width = Math.max(card.width, 2 * Math.abs(offset) + 28);
    let stubs = 0;
    for (const stub of card.stubs) stubs = Math.max(stubs, labelWidth(stub.label) + STUB_GAP);
    card.height = Math.max(card.height, card.stubs.length * STUB_HEIGHT);
    right[i] = Math.max(card.width, width) / 2;
    left[i] = Math.max(right[i], card.width / 2 + stubs);
    height[i] = card.height + (card.outlets.length ? LABEL : 0);
    reach[i] = card.width / 2 - 10;
    firstOutlet[i + 1] = firstOutlet[i] + card.outlets.length;
  });
  const ints = () => new Int32Array(links.length);
  const [from, to, bundle, offset] = [ints(), ints(), ints(), new Float32Array(links.length)];
  links.forEach((link, i) => {
    from[i] = link.from;
    to[i] = link.to;
    bundle[i] = firstOutlet[link.from] + link.outlet;
    offset[i] = cards[link.from].outlets[link.outlet].offset;
  });
  const parent = new Int32Array(cards.map((card) => card.parent));
  return { left, right, height, reach, parent, from, to, bundle, offset };
}
