import type { Changes, NodeRow, Outline } from "../data/types";

/** An outline with its look-ups. Names come from a file, so tables are Maps and never objects. */
export class Graph {
  private index?: { producers: Map<string, NodeRow>; consumers: Map<string, NodeRow[]> };

  private constructor(
    readonly outline: Pick<Outline, "scope" | "name" | "inputs" | "outputs" | "outer">,
    /** In running order. */
    readonly nodes: NodeRow[],
    readonly byId: Map<number, NodeRow>,
    readonly types: Map<string, string>,
    readonly stored: Map<string, string>,
    readonly ports: Map<string, string[]>,
  ) {}

  static of(outline: Outline): Graph {
    const { nodes, types, stored, ports, ...rest } = outline;
    const rows = nodes.map(own);
    return new Graph(
      rest,
      rows.toSorted((a, b) => a.rank - b.rank),
      new Map(rows.map((node) => [node.id, node])),
      new Map(Object.entries(types)),
      new Map(Object.entries(stored)),
      new Map(Object.entries(ports)),
    );
  }

  /** Takes this one's tables over, since copying them would cost more than all else in an edit. */
  with(changes: Changes): Graph {
    const { nodes: given, types, stored, ports, removed, unstored, ...rest } = changes;
    const nodes = given.map(own);
    const gone = new Set([...removed, ...nodes.map((node) => node.id)]);
    const before = [...gone].flatMap((id) => this.byId.get(id) ?? []);
    for (const id of removed) this.byId.delete(id);
    for (const node of nodes) this.byId.set(node.id, node);
    for (const name of unstored) this.stored.delete(name);
    for (const [name, text] of Object.entries(stored)) this.stored.set(name, text);
    for (const [name, type] of Object.entries(types)) this.types.set(name, type);
    for (const [op, names] of Object.entries(ports)) this.ports.set(op, names);
    const all = this.nodes.filter((node) => !gone.has(node.id)).concat(nodes);
    all.sort((a, b) => a.rank - b.rank);
    const next = new Graph(rest, all, this.byId, this.types, this.stored, this.ports);
    if (this.index && gone.size < 100) next.index = reindexed(this.index, before, nodes);
    const values = [...before, ...nodes].flatMap((node) => node.outputs);
    for (const node of next.index ? values.flatMap((value) => next.consumers(value)) : all) {
      node.sources = undefined;
    }
    return next;
  }

  private get tables() {
    this.index ??= reindexed({ producers: new Map(), consumers: new Map() }, [], this.nodes);
    return this.index;
  }

  producer(value: string): NodeRow | undefined {
    return this.tables.producers.get(value);
  }

  consumers(value: string): NodeRow[] {
    return this.tables.consumers.get(value) ?? [];
  }

  /** The producer of each value that `node` reads. */
  sources(node: NodeRow): (NodeRow | undefined)[] {
    node.sources ??= reads(node).map((value) => this.producer(value));
    return node.sources;
  }

  has(value: string): boolean {
    const { inputs, outputs, outer } = this.outline;
    if (this.producer(value) || this.stored.has(value)) return true;
    return [inputs, outputs, outer].some((names) => names.includes(value));
  }

  /** What an operator calls its input at `index`. */
  portName(node: NodeRow, index: number): string {
    return this.ports.get(node.op)?.[index] ?? `input ${index}`;
  }

  /** Constants are shown on the cards of the nodes that read them. */
  isFolded(node: NodeRow): boolean {
    if (!node.constant) return false;
    const [value] = node.outputs;
    return this.consumers(value).length > 0 && !this.outline.outputs.includes(value);
  }

  /** All nodes that `values` come from, or lead to. */
  trace(values: string[], direction: "up" | "down"): Set<number> {
    const found = new Set<number>();
    const pending = [...values];
    for (let value = pending.pop(); value !== undefined; value = pending.pop()) {
      for (const node of direction === "up" ? [this.producer(value)] : this.consumers(value)) {
        if (!node || found.has(node.id)) continue;
        found.add(node.id);
        for (const next of direction === "up" ? reads(node) : node.outputs) pending.push(next);
      }
    }
    return found;
  }
}

/** With every field, since code that meets objects of one shape runs several times as fast. */
function own(node: NodeRow): NodeRow {
  const {
    id,
    rank,
    name,
    op,
    inputs,
    outputs,
    attributes,
    inner,
    captures,
    path,
    frame,
    constant,
    template,
  } = node;
  return {
    id,
    rank,
    name,
    op,
    inputs,
    outputs,
    attributes,
    inner,
    captures,
    path,
    frame,
    constant,
    template,
    scopes: undefined,
    sources: undefined,
  };
}

export function reads(node: NodeRow): string[] {
  return node.captures ? [...node.inputs, ...node.captures] : node.inputs;
}

export function labelOf(node: NodeRow): string {
  return node.name || `${node.op}#${node.id}`;
}

function reindexed(index: NonNullable<Graph["index"]>, before: NodeRow[], after: NodeRow[]) {
  const { producers, consumers } = index;
  for (const node of before) {
    for (const value of node.outputs) if (producers.get(value) === node) producers.delete(value);
    for (const value of reads(node)) {
      consumers.set(value, consumers.get(value)?.filter((other) => other !== node) ?? []);
    }
  }
  for (const node of after) {
    for (const value of node.outputs)
      if (value && !producers.has(value)) producers.set(value, node);
    for (const value of reads(node)) {
      const known = consumers.get(value);
      if (!known) value && consumers.set(value, [node]);
      else if (known.at(-1) !== node) known.push(node);
    }
  }
  return index;
}
