/** What is written on each card, and how large that makes it. */

import type { NodeRow } from "../data/types";
import type { Block } from "./blocks";
import { type Family, familyOf } from "./families";
import type { Graph } from "./graph";
import { codeWidth, cut, cutStart, shortType, sizesOf, titleWidth } from "./text";

export const HEAD = 28;
export const ROW = 16;
export const PAD = 11;
export const TOGGLE = 18;
export const LABEL = 21;
export const STUB_GAP = 12;
const MOST_ROWS = 24;

export interface Row {
  name: string;
  text: string;
  /** The weight that it stands for. */
  value?: string;
}

/** Where a value leaves a card. Its label hangs beneath, in room that is the card's own. */
interface Outlet {
  value: string;
  label: string;
  /** From the card's middle. */
  offset: number;
}

/** An input that has no link, since that would be very long or has no source. */
interface Stub {
  value: string;
  label: string;
  isMissing: boolean;
}

const NONE: never[] = [];
const WHOLE = new Intl.NumberFormat("en");

export class Card {
  note = "";
  family: Family = "other";
  rows: Row[] = NONE;
  outlets: Outlet[] = NONE;
  stubs: Stub[] = NONE;
  /** What a click on its right end does. */
  toggle: "" | "open" | "close" | "enter" = "";
  node?: NodeRow;
  block?: Block;
  /** That of an input or an output. */
  value?: string;
  /** Its frame's place among the cards. */
  parent = -1;
  x = 0;
  y = 0;
  width = 0;
  height = HEAD;

  constructor(
    readonly kind: "node" | "block" | "frame" | "input" | "output",
    readonly title: string,
  ) {}

  get key(): string {
    return `${this.block ? "block" : this.kind}:${this.node?.id ?? this.block?.key ?? this.value}`;
  }

  /** The width of a frame's heading. */
  get titleEnd(): number {
    return TOGGLE + titleWidth(this.title) * 0.88 + codeWidth(this.note) + 14;
  }

  fitted(): this {
    let width = titleWidth(this.title) + (this.note ? codeWidth(this.note) + 9 : 0);
    width += this.toggle ? TOGGLE - 4 : 0;
    for (const row of this.rows) width = Math.max(width, codeWidth(`${row.name}  ${row.text}`));
    this.width = Math.max(width + 2 * PAD, 64);
    this.height = HEAD + (this.rows.length ? this.rows.length * ROW + 8 : 0);
    return this;
  }

  addStub(value: string, isMissing: boolean) {
    if (this.stubs.some((stub) => stub.value === value)) return;
    this.stubs = [...this.stubs, { value, label: cutStart(value, 22), isMissing }];
  }
}

export const labelWidth = (label: string) => codeWidth(label) + 10;

function rowsOf(graph: Graph, node: NodeRow): Row[] {
  const rows: Row[] = node.name ? [{ name: "name", text: cutStart(node.name, 34) }] : [];
  node.inputs.forEach((value, index) => {
    const held = graph.stored.get(value);
    if (held === undefined) return;
    const text = held || shortType(graph.types.get(value) ?? "");
    rows.push({ name: cut(graph.portName(node, index), 20), text: cut(text, 34), value });
  });
  for (const [name, text] of node.attributes ?? []) {
    rows.push({ name: cut(name, 24), text: cut(text, 34) });
  }
  if (rows.length <= MOST_ROWS) return rows;
  return [...rows.slice(0, MOST_ROWS), { name: "", text: `${rows.length - MOST_ROWS} more` }];
}

export function nodeCard(graph: Graph, node: NodeRow, isOpen: boolean): Card {
  const hasDomain = node.template || /^(com|ai|tensorrt)\./.test(node.op);
  const card = new Card("node", cut(hasDomain ? node.op.replace(/.*\./, "") : node.op, 32));
  card.node = node;
  card.family = node.template ? "control" : familyOf(card.title);
  const weight = (node.constant ? node.outputs : node.inputs).find((x) => graph.stored.has(x));
  if (node.inner) card.toggle = "enter";
  else if (weight !== undefined || node.attributes?.length) card.toggle = isOpen ? "close" : "open";
  if (isOpen && card.toggle) card.rows = rowsOf(graph, node);
  else if (weight !== undefined) {
    card.note = cut(graph.stored.get(weight) || sizesOf(graph.types.get(weight) ?? ""), 20);
  } else if (node.template) card.note = "template";
  return card.fitted();
}

export function blockCard(block: Block, isOpen: boolean): Card {
  const card = new Card(isOpen ? "frame" : "block", cut(block.title, 36));
  const count = block.end - block.start;
  card.block = block;
  card.toggle = isOpen ? "close" : "open";
  card.note = block.repeats ? `×${WHOLE.format(block.repeats)}` : "";
  if (!isOpen)
    card.note = `${card.note}${card.note && " · "}${count < 1000 ? count : WHOLE.format(count)} nodes`;
  card.fitted();
  card.height = HEAD + 6;
  if (isOpen) card.width = card.titleEnd;
  return card;
}

export function portCard(kind: "input" | "output", value: string, note = ""): Card {
  const card = new Card(kind, cutStart(value, 30));
  card.value = value;
  card.note = note;
  return card.fitted();
}
