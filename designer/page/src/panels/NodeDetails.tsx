/** A node's form, made from its operator's schema. */

import { ArrowUpRight, CornerDownRight, Plus, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { ask } from "../data/server";
import type { NodeRow, Operator } from "../data/types";
import { askFor } from "../dialogs/forms";
import { setWeight } from "../dialogs/values";
import type { Graph } from "../graph/graph";
import { shortType } from "../graph/text";
import { useLoaded } from "../state/jobs";
import { edit, enter } from "../state/model";
import { showValue, useStore } from "../state/store";
import { Button, Field, Heading, IconButton, Note, Section } from "../ui/controls";
import { Documentation, useOperator } from "./Documentation";
import { removeSelection } from "./editing";

interface Props {
  node: NodeRow;
  graph: Graph;
  operator?: Operator;
  canEdit: boolean;
}

interface Details {
  doc: string;
  attributes: Record<string, { text: string; editable: boolean }>;
}

const MOST_PORTS = 64;

const hasNoSchema = (operator?: Operator) => !!operator && !operator.since && !operator.template;

function valueNames(graph: Graph, text: string): string[] {
  const names: string[] = [];
  for (const name of graph.types.keys()) {
    if (name.includes(text) && graph.has(name) && names.push(name) === 40) break;
  }
  return names;
}

function Port(props: { graph: Graph; value: string; children: ReactNode }) {
  const { graph, value } = props;
  return (
    <div className="port">
      {props.children}
      {graph.has(value) && (
        <small>{`${shortType(graph.types.get(value) ?? "")} ${graph.stored.get(value) ?? ""}`}</small>
      )}
    </div>
  );
}

const shower = (value: string) => (
  <IconButton icon={ArrowUpRight} label={`Show ${value}`} onClick={() => showValue(value)} />
);

function Inputs({ node, graph, operator, canEdit }: Props) {
  const formals = operator?.inputs ?? [];
  const isOpenEnded = formals.at(-1)?.option === "variadic" || hasNoSchema(operator);
  const count = canEdit
    ? Math.max(formals.length, node.inputs.length + (isOpenEnded ? 1 : 0))
    : node.inputs.length;
  const connection = (index: number, value: string) => ({
    do: "connect",
    node: node.id,
    index,
    value: value.trim() ? value : null,
  });
  return (
    <Section title="Inputs">
      {Array.from({ length: Math.min(count, MOST_PORTS) }, (_, index) => index).map((index) => {
        const [value, name, formal] = [
          node.inputs[index] ?? "",
          graph.portName(node, index),
          formals[index],
        ];
        const addWeight = () =>
          setWeight(`${node.name || node.op}.${name}`, true, (own) => connection(index, own));
        return (
          <Port key={index} graph={graph} value={value}>
            <Field
              label={name}
              value={value}
              hint={formal?.doc}
              isRequired={formal?.option === "single"}
              placeholder={formal?.option === "single" ? "required" : "optional"}
              suggest={(text) => valueNames(graph, text)}
              commit={canEdit ? (text) => edit("Connect", connection(index, text)) : undefined}
              after={
                graph.has(value)
                  ? shower(value)
                  : canEdit && (
                      <IconButton
                        icon={Plus}
                        label={`New weight for ${name}`}
                        onClick={addWeight}
                      />
                    )
              }
            />
          </Port>
        );
      })}
      {count > MOST_PORTS && <Note>And {count - MOST_PORTS} more.</Note>}
    </Section>
  );
}

function Outputs({ node, graph, operator, canEdit }: Props) {
  const formals = operator?.outputs ?? [];
  const hasRoom =
    formals.length > node.outputs.length ||
    formals.at(-1)?.option === "variadic" ||
    !formals.length;
  const shown = [...node.outputs, ...(canEdit && hasRoom && operator ? [""] : [])].slice(
    0,
    MOST_PORTS,
  );
  function rename(index: number, name: string) {
    const value = node.outputs[index];
    if (value && name)
      return edit("Rename a value", {
        do: "rename_value",
        value,
        name,
        graph: graph.outline.scope,
      });
    const outputs = Object.assign([...node.outputs], { [index]: name });
    while (outputs.at(-1) === "") outputs.pop();
    return edit("Change the outputs", { do: "set_outputs", node: node.id, outputs });
  }
  return (
    <Section title="Outputs">
      {[...shown.entries()].map(([index, value]) => (
        <Port key={index} graph={graph} value={value}>
          <Field
            label={formals[index]?.name ?? `output ${index}`}
            value={value}
            hint={formals[index]?.doc}
            placeholder="optional"
            commit={canEdit ? (text) => rename(index, text) : undefined}
            after={value && shower(value)}
          />
        </Port>
      ))}
    </Section>
  );
}

function Attributes({ node, operator, canEdit, details }: Props & { details?: Details | null }) {
  const brief = (node.attributes ?? []).map(
    ([name, text]) => [name, { text, editable: false }] as const,
  );
  const given = new Map(details ? Object.entries(details.attributes) : brief);
  const formals = new Map(
    operator?.attributes
      .filter(({ kind }) => kind !== "graph")
      .map((formal) => [formal.name, formal]),
  );
  const names = [...new Set([...given.keys(), ...(canEdit ? formals.keys() : [])])].sort();
  const set = (name: string, text: string) =>
    edit(`Set ${name}`, {
      do: "set_attribute",
      node: node.id,
      name,
      text: text === "" ? null : text,
    });
  const add = () =>
    askFor({
      title: "Add an attribute",
      fields: [
        { name: "name", label: "Name" },
        { name: "text", label: "Value" },
      ],
      action: "Add",
      submit: ({ name, text }) => set(name, text),
    });
  const isCustom = canEdit && hasNoSchema(operator);
  if (!names.length && !isCustom) return null;
  return (
    <Section
      title="Attributes"
      action={isCustom && <IconButton icon={Plus} label="Add an attribute" onClick={add} />}
    >
      {names.map((name) => {
        const [formal, own] = [formals.get(name), given.get(name)];
        return (
          <Field
            key={name}
            label={name}
            value={own?.text ?? ""}
            hint={formal?.doc}
            isRequired={formal?.required}
            placeholder={formal?.default || formal?.kind}
            suggest={formal?.choices.length ? () => formal.choices : undefined}
            commit={canEdit && (own?.editable ?? true) ? (text) => set(name, text) : undefined}
          />
        );
      })}
    </Section>
  );
}

export function NodeDetails({ node, graph, canEdit, children }: Props & { children?: ReactNode }) {
  const operator = useOperator(node.op);
  const [isReading, setReading] = useState(false);
  const { value: details } = useLoaded(() => ask<Details | null>("node", { id: node.id }), [node]);
  const problems = useStore((state) => state.summary?.problems)?.filter(({ id }) => id === node.id);
  const props = { node, graph, operator, canEdit };
  const replace = (op: string) =>
    edit(`Replace by ${op}`, { do: "replace_node", node: node.id, op: op.trim() });
  return (
    <>
      <Heading
        kind={
          node.template
            ? "Template"
            : operator?.since
              ? `Operator, as of opset ${operator.since}`
              : "Operator"
        }
        action={
          canEdit && (
            <IconButton
              icon={Trash2}
              label="Delete the node"
              onClick={() => removeSelection(true)}
            />
          )
        }
      >
        {node.op}
      </Heading>
      {problems?.map(({ severity, message, remedy }) => (
        <Note key={message} tone={severity}>
          {message} {remedy}
        </Note>
      ))}
      {children}
      <Section title="Node">
        <Field
          label="Name"
          value={node.name}
          commit={
            canEdit
              ? (name) => edit("Rename a node", { do: "rename_node", node: node.id, name })
              : undefined
          }
        />
        {canEdit && (
          <Field
            label="Operator"
            value={node.op}
            commit={replace}
            hint="Another one takes its inputs, and none of its attributes."
          />
        )}
        {details?.doc && <p className="prose plain">{details.doc}</p>}
        <div className="actions">
          {node.inner?.map(([title, scope], which) => (
            <Button key={scope} icon={CornerDownRight} onClick={() => enter(node.id, which)}>
              Open {title}
            </Button>
          ))}
          {node.template && canEdit && (
            <Button onClick={() => edit("Inline a template", { do: "inline", call: node.id })}>
              Inline
            </Button>
          )}
        </div>
      </Section>
      <Inputs {...props} />
      <Attributes {...props} details={details} />
      <Outputs {...props} />
      {operator?.doc && (
        <details className="section" onToggle={({ newState }) => setReading(newState === "open")}>
          <summary>Documentation</summary>
          {isReading && <Documentation operator={operator} />}
        </details>
      )}
    </>
  );
}
