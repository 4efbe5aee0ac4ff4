/** Cards and links in their places, and what lies at a point. */

import type { Solution } from "../layout/nested";
import { type Card, HEAD, LABEL, labelWidth, ROW, STUB_GAP, TOGGLE } from "./cards";
import type { Graph } from "./graph";
import { type Link, type Plan, STUB_HEIGHT } from "./plan";

export interface Area {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Hit {
  card?: Card;
  value?: string;
  /** On the card's toggle. */
  toggle?: boolean;
}

const BAND = 512; // pixels of height that share a list

export const within = (area: Area, x: number, y: number) =>
  x >= area.x && x <= area.x + area.width && y >= area.y && y <= area.y + area.height;

export const overlap = (a: Area, b: Area) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

export function labelArea(card: Card, index: number): Area {
  const { label, offset } = card.outlets[index];
  const width = labelWidth(label);
  const x = card.x + card.width / 2 + offset - width / 2;
  return { x, y: card.y + card.height + 6, width, height: LABEL - 6 };
}

export function stubArea(card: Card, index: number): Area {
  const width = labelWidth(card.stubs[index].label);
  const top = card.y + Math.max((HEAD - card.stubs.length * STUB_HEIGHT) / 2, 0);
  return { x: card.x - STUB_GAP - width, y: top + index * STUB_HEIGHT + 1, width, height: 16 };
}

/** The items whose heights meet each band, as runs of one array. */
class Bands {
  private readonly starts: Int32Array;
  private readonly items: Int32Array;

  constructor(count: number, height: number, top: (i: number) => number, bottom: typeof top) {
    const band = (y: number) => Math.floor(Math.min(Math.max(y, 0), height) / BAND);
    this.starts = new Int32Array(band(height) + 2);
    for (let i = 0; i < count; i++) {
      for (let b = band(top(i)), last = band(bottom(i)); b <= last; b++) this.starts[b + 1]++;
    }
    for (let b = 1; b < this.starts.length; b++) this.starts[b] += this.starts[b - 1];
    this.items = new Int32Array(this.starts[this.starts.length - 1]);
    const next = this.starts.slice();
    for (let i = 0; i < count; i++) {
      for (let b = band(top(i)), last = band(bottom(i)); b <= last; b++) this.items[next[b]++] = i;
    }
  }

  /** In their own order, each once. */
  between(top: number, bottom: number): Int32Array {
    const at = (y: number, after: number) =>
      this.starts[Math.min(Math.max(Math.floor(y / BAND) + after, 0), this.starts.length - 1)];
    const found = this.items.slice(at(top, 0), at(bottom, 1)).sort();
    return found.filter((item, i) => i === 0 || item !== found[i - 1]);
  }
}

export class Scene {
  readonly cards: Card[];
  readonly links: Link[];
  readonly width: number;
  readonly height: number;
  private readonly cardBands: Bands;
  private readonly linkBands: Bands;

  constructor(
    readonly graph: Graph,
    private readonly plan: Plan,
    private readonly solution: Solution,
  ) {
    const { cards, links } = plan;
    const { x, y, width, height, points, firstPoint } = solution;
    cards.forEach((card, i) => {
      if (card.kind === "frame") [card.width, card.height] = [width[i], height[i]];
      card.x = card.kind === "frame" ? x[i] : x[i] - card.width / 2;
      card.y = y[i];
    });
    [this.cards, this.links] = [cards, links];
    [this.width, this.height] = solution.size;
    const bottom = (i: number) => cards[i].y + cards[i].height + LABEL;
    this.cardBands = new Bands(cards.length, this.height, (i) => cards[i].y, bottom);
    this.linkBands = new Bands(
      links.length,
      this.height,
      (i) => points[firstPoint[i] + 1],
      (i) => points[firstPoint[i + 1] - 1],
    );
  }

  /** As x and y in turn, from beneath the source's label to the reader's top. */
  route(link: number): Float64Array {
    const { points, firstPoint } = this.solution;
    return points.subarray(firstPoint[link], firstPoint[link + 1]);
  }

  cardsIn(area: Area): Card[] {
    const near = this.cardBands.between(area.y, area.y + area.height);
    return Array.from(near, (i) => this.cards[i]);
  }

  linksIn(area: Area): Int32Array {
    return this.linkBands.between(area.y, area.y + area.height);
  }

  /** The card that shows or hides a node. That of a folded constant is its reader's. */
  cardOf(id: number): Card | undefined {
    const value = this.graph.byId.get(id)?.outputs[0] ?? "";
    const { homes } = this.plan;
    return this.cards[homes[id] ?? homes[this.graph.consumers(value)[0]?.id]];
  }

  cardOfValue(value: string): Card | undefined {
    const producer = this.graph.producer(value);
    if (producer) return this.cardOf(producer.id);
    const port = this.cards.find((card) => card.value === value);
    return port ?? this.cardOf(this.graph.consumers(value)[0]?.id);
  }

  idsOf(card: Card): number[] {
    const { block, node } = card;
    if (block) return this.plan.nodes.slice(block.start, block.end).map((member) => member.id);
    return node ? [node.id] : [];
  }

  /** `slack` is how far from a link still counts. */
  at(x: number, y: number, slack: number): Hit {
    const spot = { x, y: y - slack, width: 0, height: 2 * slack };
    for (const card of this.cardsIn(spot).reverse()) {
      const hit = hitOf(card, x, y);
      if (hit) return hit;
    }
    const link = this.linksIn(spot).find((i) => passes(this.route(i), x, y, slack));
    return link === undefined ? {} : { value: this.links[link].value };
  }
}

/** Only a frame's title is its own. */
export function headOf(card: Card): Area {
  if (card.kind !== "frame") return card;
  return { x: card.x, y: card.y, width: Math.min(card.width, card.titleEnd), height: 24 };
}

function hitOf(card: Card, x: number, y: number): Hit | undefined {
  if (within(headOf(card), x, y)) {
    const fromEnd = card.kind === "frame" ? x - card.x : card.x + card.width - x;
    if (card.toggle && fromEnd < TOGGLE + 6 && y < card.y + HEAD + 6) return { card, toggle: true };
    const row = card.rows[Math.floor((y - card.y - HEAD - 3) / ROW)];
    return { card, value: row?.value ?? card.value };
  }
  const outlet = card.outlets.find((_, i) => {
    const area = labelArea(card, i);
    return within({ ...area, y: area.y - 6, height: LABEL }, x, y);
  });
  const found = outlet ?? card.stubs.find((_, i) => within(stubArea(card, i), x, y));
  return found && { value: found.value };
}

function passes(route: Float64Array, x: number, y: number, slack: number): boolean {
  for (let i = 0; i + 3 < route.length; i += 2) {
    const [x0, y0, x1, y1] = route.subarray(i, i + 4);
    if (y < y0 - slack || y > y1 + slack) continue;
    if (x0 === x1 && Math.abs(x - x0) <= slack) return true;
    const steps = x0 === x1 ? -1 : Math.ceil((Math.abs(x1 - x0) + y1 - y0) / slack);
    for (let step = 0; step <= steps; step++) {
      const t = step / steps;
      const across = t * t * (3 - 2 * t);
      const down = 1.5 * t * (1 - t) + t ** 3;
      if (Math.hypot(x0 + (x1 - x0) * across - x, y0 + (y1 - y0) * down - y) <= slack) return true;
    }
  }
  return false;
}
