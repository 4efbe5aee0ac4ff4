/** The right panel: the selection, or else the model. */

import { Copy, Plus, Scissors, Shapes, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { report } from "../data/report";
import { extractSelection } from "../dialogs/filing";
import { askFor } from "../dialogs/forms";
import { addInput, setWeight } from "../dialogs/values";
import type { Graph } from "../graph/graph";
import { shortType } from "../graph/text";
import { edit } from "../state/model";
import { showValue, useStore } from "../state/store";
import { Bar, Button, Facts, Field, Heading, IconButton, Link, Section } from "../ui/controls";
import { amount, bytes, counted, figure } from "../ui/format";
import { copySelection, makeTemplate, removeSelection } from "./editing";
import { NodeDetails } from "./NodeDetails";
import { ValueDetails } from "./ValueDetails";

function Census({ counts }: { counts: [string, number][] }) {
  const sorted = counts.toSorted((a, b) => b[1] - a[1]).slice(0, 16);
  return (
    <Section title="Operators">
      <Facts
        rows={sorted.map(([op, count]) => [
          op,
          <Bar key={op} share={count / sorted[0][1]}>
            {figure(count)}
          </Bar>,
        ])}
      />
    </Section>
  );
}

function Ports({ graph, names }: { graph: Graph; names: string[] }) {
  return [...new Set(names)].slice(0, 100).map((name) => (
    <Link key={name} onClick={() => showValue(name)}>
      <b>{name}</b> <code>{shortType(graph.types.get(name) ?? "")}</code>
    </Link>
  ));
}

function ModelDetails({ graph, canEdit }: { graph: Graph; canEdit: boolean }) {
  const info = useStore((state) => state.summary?.info);
  const { scope, name, inputs, outputs } = graph.outline;
  const setMetadata = (key: string, value: string) =>
    edit("Set metadata", { do: "set_metadata", key, value: value || null });
  const addMetadata = () =>
    askFor({
      title: "Add metadata",
      fields: [
        { name: "key", label: "Key" },
        { name: "value", label: "Value", kind: "lines" },
      ],
      action: "Add",
      submit: ({ key, value }) => setMetadata(key, value),
    });
  const metadata = Object.entries(info?.metadata ?? {});
  return (
    <>
      <Heading kind={scope ? "Inner graph" : "Model"}>{name}</Heading>
      {info && !scope && (
        <div className="section">
          <Facts
            kind="tiles"
            rows={[
              ["nodes", figure(info.nodes)],
              ["parameters", amount(info.parameters)],
              ["weights", bytes(info.weight_bytes)],
            ]}
          />
          <Facts
            rows={[
              ["Made by", info.producer || "unknown"],
              [
                "Opsets",
                Object.entries(info.opsets)
                  .map(([domain, version]) => `${domain || "ai.onnx"} ${version}`)
                  .join(", "),
              ],
            ]}
          />
          {info.doc && <p className="prose plain">{info.doc}</p>}
        </div>
      )}
      <Section
        title="Inputs"
        action={canEdit && <IconButton icon={Plus} label="Add an input" onClick={addInput} />}
      >
        <Ports graph={graph} names={inputs} />
      </Section>
      <Section title="Outputs">
        <Ports graph={graph} names={outputs} />
        {!outputs.length && <small>Select a link, and make it an output.</small>}
      </Section>
      {canEdit && (
        <Section
          title={counted(graph.stored.size, "weight")}
          action={
            <IconButton icon={Plus} label="Add a weight" onClick={() => setWeight("", true)} />
          }
        />
      )}
      {info && !scope && info.nodes > 0 && <Census counts={Object.entries(info.operators)} />}
      {!scope && (canEdit || metadata.length > 0) && (
        <Section
          title="Metadata"
          action={canEdit && <IconButton icon={Plus} label="Add metadata" onClick={addMetadata} />}
        >
          {metadata.map(([key, value]) => (
            // A field would drop the line breaks.
            <Field
              key={key}
              label={key}
              value={value}
              commit={
                canEdit && !value.includes("\n") ? (text) => setMetadata(key, text) : undefined
              }
            />
          ))}
        </Section>
      )}
    </>
  );
}

/** `children` are a view's own facts about the selected nodes. */
export function Details({
  canEdit = false,
  children,
}: {
  canEdit?: boolean;
  children?: ReactNode;
}) {
  const graph = useStore((state) => state.graph);
  const { nodes: ids, value } = useStore((state) => state.selection);
  const nodes = [...ids].flatMap((id) => graph.byId.get(id) ?? []);
  if (value !== null) return <ValueDetails key={value} {...{ graph, value, canEdit }} />;
  if (!nodes.length) return <ModelDetails {...{ graph, canEdit }} />;
  if (nodes.length === 1) {
    return (
      <NodeDetails key={nodes[0].id} node={nodes[0]} {...{ graph, canEdit }}>
        {children}
      </NodeDetails>
    );
  }
  const counts = new Map<string, number>();
  for (const { op } of nodes) counts.set(op, (counts.get(op) ?? 0) + 1);
  return (
    <>
      <Heading kind="Selection">{counted(nodes.length, "node")}</Heading>
      {children}
      <div className="section actions" hidden={!!report}>
        <Button icon={Shapes} disabled={!canEdit} onClick={makeTemplate}>
          Make a template
        </Button>
        <Button icon={Scissors} onClick={extractSelection}>
          Extract
        </Button>
        <Button icon={Copy} onClick={copySelection}>
          Copy
        </Button>
        <Button icon={Trash2} disabled={!canEdit} onClick={() => removeSelection(true)}>
          Delete
        </Button>
      </div>
      <Census counts={[...counts]} />
    </>
  );
}
