import { Eye, Pencil } from "lucide-react";
import { report } from "../data/report";
import type { NodeRow } from "../data/types";
import { setWeight } from "../dialogs/values";
import { type Graph, labelOf } from "../graph/graph";
import { edit } from "../state/model";
import { getState, select, setMode, showNodes } from "../state/store";
import { Button, Field, Heading, Link, Note, Section } from "../ui/controls";
import { removeSelection } from "./editing";

const MOST_READERS = 40;

export function kindOf(graph: Graph, value: string): string {
  const { inputs, outputs } = graph.outline;
  return graph.stored.has(value)
    ? "Weight"
    : inputs.includes(value)
      ? "Input"
      : outputs.includes(value)
        ? "Output"
        : "Tensor";
}

function Neighbours({ title, nodes }: { title: string; nodes: NodeRow[] }) {
  if (!nodes.length) return null;
  return (
    <Section title={title}>
      {nodes.slice(0, MOST_READERS).map((node) => (
        <Link key={node.id} onClick={() => showNodes([node.id])}>
          <b>{node.op}</b> {labelOf(node)}
        </Link>
      ))}
      {nodes.length > MOST_READERS && <Note>And {nodes.length - MOST_READERS} more.</Note>}
    </Section>
  );
}

export function ValueDetails({
  graph,
  value,
  canEdit,
}: {
  graph: Graph;
  value: string;
  canEdit: boolean;
}) {
  const { scope, outputs } = graph.outline;
  const [kind, producer] = [kindOf(graph, value), graph.producer(value)];
  const change = (title: string, verb: string, given: object) =>
    edit(title, { do: verb, graph: scope, ...given });
  async function rename(name: string) {
    await change("Rename a value", "rename_value", { value, name });
    // The click that left the field may have selected something else.
    const now = getState().selection;
    if (!now.nodes.size && (now.value ?? value) === value) select({ ...now, value: name });
  }
  const retype = (type: string) =>
    change("Set a type", "set_type", { value, type: type.trim() || null });
  const isWeight = kind === "Weight";
  return (
    <>
      <Heading kind={kind}>{value}</Heading>
      {!graph.has(value) && <Note tone="error">Nothing gives this value.</Note>}
      <Section title="Value">
        <Field label="Name" value={value} commit={canEdit ? rename : undefined} />
        <Field
          label="Type"
          value={graph.types.get(value) ?? ""}
          placeholder="unknown"
          commit={canEdit && !isWeight ? retype : undefined}
        />
        {graph.stored.get(value) && <Field label="Holds" value={graph.stored.get(value) ?? ""} />}
        <div className="actions">
          {!report && (
            <Button icon={Eye} onClick={() => setMode(isWeight ? "Weights" : "Inspect")}>
              Look inside
            </Button>
          )}
          {canEdit && isWeight && (
            <Button icon={Pencil} onClick={() => setWeight(value, false)}>
              Change the values
            </Button>
          )}
          {canEdit && isWeight && !producer && (
            <Button onClick={() => change("Make an input", "add_input", { name: value })}>
              Make it an input
            </Button>
          )}
          {canEdit && kind === "Input" && (
            <Button onClick={() => setWeight(value, false)}>Make it a weight</Button>
          )}
          {canEdit && !outputs.includes(value) && (
            <Button onClick={() => change("Add an output", "add_output", { value })}>
              Make it an output
            </Button>
          )}
          {canEdit && (
            <Button onClick={() => removeSelection(false)}>
              {outputs.includes(value)
                ? "Remove the output"
                : producer
                  ? "Disconnect"
                  : `Remove the ${kind.toLowerCase()}`}
            </Button>
          )}
        </div>
      </Section>
      <Neighbours title="Comes from" nodes={producer ? [producer] : []} />
      <Neighbours title="Is read by" nodes={graph.consumers(value)} />
    </>
  );
}
