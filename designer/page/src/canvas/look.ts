/** What a view wants shown on the graph, worked out for each card. */

import type { Card } from "../graph/cards";
import type { Scene } from "../graph/scene";
import type { Selection } from "../state/store";
import type { Tone } from "./colours";

export interface Badge {
  text: string;
  tone: Tone;
}

export interface Marks {
  /** Milliseconds by node. A block has the sum of its own. */
  heat?: { times: Map<number, number>; label: (ms: number) => string };
  badges?: Map<number, Badge>;
  values?: Map<string, Tone>;
}

export interface CardMarks {
  /** As a share of the hottest card's. */
  heat: Map<Card, number> | null;
  badges: Map<Card, Badge>;
  values: Map<string, Tone>;
}

export interface Look extends CardMarks {
  selected: Set<Card>;
  /** Links to draw in the accent colour. */
  isLit: (value: string, from: Card, to: Card) => boolean;
  value: string | null;
  /** While tracing, all other cards fade. */
  traced: Set<Card> | null;
}

const URGENCY: Tone[] = ["plain", "added", "changed", "warning", "error"];

export function marksOn(scene: Scene, marks: Marks): CardMarks {
  const badges = new Map<Card, Badge>();
  const heat = marks.heat ? new Map<Card, number>() : null;
  if (marks.heat && heat) {
    for (const [id, ms] of marks.heat.times) {
      const card = scene.cardOf(id);
      if (card && ms > 0) heat.set(card, (heat.get(card) ?? 0) + ms);
    }
    let most = 0;
    for (const ms of heat.values()) most = Math.max(most, ms);
    for (const [card, ms] of heat) {
      heat.set(card, ms / most);
      if (ms > most / 50) badges.set(card, { text: marks.heat.label(ms), tone: "plain" });
    }
  }
  for (const [id, badge] of marks.badges ?? []) {
    const card = scene.cardOf(id);
    const known = card && badges.get(card);
    if (card && (!known || URGENCY.indexOf(badge.tone) > URGENCY.indexOf(known.tone))) {
      badges.set(card, badge);
    }
  }
  return { heat, badges, values: marks.values ?? new Map() };
}

export function lookOf(scene: Scene, marks: CardMarks, selection: Selection, trace: boolean): Look {
  const { graph } = scene;
  const { value } = selection;
  const cardsOf = (ids: Iterable<number>) =>
    new Set([...ids].flatMap((id) => scene.cardOf(id) ?? []));
  const selected = cardsOf(selection.nodes);
  let traced: Set<Card> | null = null;
  if (trace && (value !== null || selected.size)) {
    const nodes = [...selection.nodes].flatMap((id) => graph.byId.get(id) ?? []);
    const ends = (side: "inputs" | "outputs") =>
      value === null ? nodes.flatMap((node) => node[side]) : [value];
    const [up, down] = [graph.trace(ends("inputs"), "up"), graph.trace(ends("outputs"), "down")];
    traced = cardsOf([...up, ...down, ...selection.nodes]);
    for (const card of scene.cards) {
      if (card.value === undefined) continue;
      const [near, reached] =
        card.kind === "input"
          ? [graph.consumers(card.value), up]
          : [[graph.producer(card.value)], down];
      const joins = near.some(
        (node) => node && (reached.has(node.id) || selection.nodes.has(node.id)),
      );
      if (joins || card.value === value) traced.add(card);
    }
  }
  const isLit: Look["isLit"] = (name, from, to) =>
    name === value ||
    (traced ? traced.has(from) && traced.has(to) : selected.has(from) || selected.has(to));
  return { ...marks, selected, isLit, value, traced };
}
