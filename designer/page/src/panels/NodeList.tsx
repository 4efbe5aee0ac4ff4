/** The graph as a list: for searching, for the keyboard, and for screen readers. */

import { type KeyboardEvent, useMemo, useRef, useState } from "react";
import { COLOURS } from "../canvas/colours";
import type { NodeRow } from "../data/types";
import { familyOf } from "../graph/families";
import { type Graph, labelOf, reads } from "../graph/graph";
import { enter } from "../state/model";
import { setState, showNodes, showValue, useStore } from "../state/store";
import { counted } from "../ui/format";
import { List } from "../ui/List";

type Entry = NodeRow | { kind: string; value: string };

function entriesOf(graph: Graph, query: string): Entry[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (text: string) => words.every((word) => text.toLowerCase().includes(word));
  const named = (kind: string, names: string[]) =>
    names.filter(fits).map((value) => ({ kind, value }));
  const nodes = graph.nodes.filter(
    (node) =>
      !graph.isFolded(node) &&
      (!words.length || fits(`${node.op} ${node.name} ${node.outputs.join(" ")}`)),
  );
  const { inputs, outputs } = graph.outline;
  const weights = words.length ? named("weight", [...graph.stored.keys()]) : [];
  return (named("input", inputs) as Entry[]).concat(nodes, named("output", outputs), weights);
}

function spoken(graph: Graph, entry: Entry): string {
  const typed = (value: string) => `${value} ${graph.types.get(value) ?? ""}`.trim();
  if ("kind" in entry) return `${entry.kind} ${typed(entry.value)}`;
  const inputs = entry.inputs.filter(Boolean).slice(0, 8).join(", ") || "nothing";
  return `${entry.op} ${labelOf(entry)}, reads ${inputs}, gives ${entry.outputs.slice(0, 8).map(typed).join(", ")}`;
}

export function NodeList({ graph }: { graph: Graph }) {
  const selection = useStore((state) => state.selection);
  const { families } = COLOURS[useStore((state) => state.theme)];
  const [query, setQuery] = useState("");
  const entries = useMemo(() => entriesOf(graph, query), [graph, query]);
  const picked = useRef<Entry>(undefined);
  const isSelected = (entry: Entry) =>
    "kind" in entry ? entry.value === selection.value : selection.nodes.has(entry.id);
  const known = picked.current && isSelected(picked.current) ? entries.indexOf(picked.current) : -1;
  const current = known < 0 ? entries.findIndex(isSelected) : known;

  function pick(entry: Entry, isAdded: boolean) {
    picked.current = entry;
    if ("kind" in entry) return showValue(entry.value);
    const nodes = new Set(isAdded ? selection.nodes : []).add(entry.id);
    setState({ selection: { nodes, value: null }, sight: { node: entry.id } });
  }

  /** Left goes to the producer, and right to the first reader. */
  function follow({ key }: KeyboardEvent) {
    const entry = entries[current];
    if (!entry || (key !== "ArrowLeft" && key !== "ArrowRight")) return;
    const values =
      "kind" in entry ? [entry.value] : key === "ArrowLeft" ? reads(entry) : entry.outputs;
    const near = values.flatMap((value) =>
      key === "ArrowLeft" ? (graph.producer(value) ?? []) : graph.consumers(value),
    );
    const next = near.find((node) => !graph.isFolded(node));
    if (next) showNodes([next.id]);
  }

  return (
    <>
      <input
        type="search"
        aria-label="Search the graph"
        placeholder="Search nodes and tensors"
        value={query}
        onChange={({ target }) => setQuery(target.value)}
        onKeyDown={({ key }) =>
          key === "Enter" && entries.length && pick(entries[(current + 1) % entries.length], false)
        }
      />
      <output className="count">{query.trim() && counted(entries.length, "result")}</output>
      <List
        label="Nodes"
        items={entries}
        height={26}
        current={current}
        isSelected={isSelected}
        pick={pick}
        use={(entry) => "id" in entry && entry.inner && enter(entry.id)}
        onKey={follow}
        attributes={(entry) => ({
          "aria-label": spoken(graph, entry),
          title: "kind" in entry ? entry.value : entry.name,
        })}
      >
        {(entry) => (
          <>
            <i
              className="dot"
              style={
                "kind" in entry
                  ? undefined
                  : { background: families[entry.template ? "control" : familyOf(entry.op)].edge }
              }
            />
            <b>
              {"kind" in entry
                ? entry.kind
                : entry.op.replace(/^(com\.microsoft|tensorrt|local)\./, "")}
            </b>
            <span className="tail">
              <bdi>{"kind" in entry ? entry.value : entry.name}</bdi>
            </span>
          </>
        )}
      </List>
    </>
  );
}
