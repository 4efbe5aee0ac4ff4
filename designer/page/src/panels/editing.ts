/** The edits that the canvas, the keys and the panels share. */

import { ask } from "../data/server";
import type { Operator } from "../data/types";
import { askFor, choose } from "../dialogs/forms";
import type { Card } from "../graph/cards";
import { labelOf } from "../graph/graph";
import type { Hit } from "../graph/scene";
import { type Edit, edit, inTurn } from "../state/model";
import { getState, scope, tell } from "../state/store";
import { counted } from "../ui/format";

const selectedIds = () => [...getState().selection.nodes];

/** On a link it goes in between; on a node it reads that one's output. */
export function addOperator(op: string, { card, value }: Hit) {
  const isOnLink = value !== undefined && card?.kind !== "input" && !card?.node;
  const after = card?.node ? card.node.outputs[0] : value;
  return edit(`Add ${op}`, { do: "add", op, graph: scope(), after, insert: isOnLink });
}

/** After what is selected, so that a model can be built or changed with the keyboard alone. */
export function addAfterSelection(op: string) {
  const { selection, graph } = getState();
  const node = selection.nodes.size === 1 ? graph.byId.get(selectedIds()[0]) : undefined;
  const after = node?.outputs[0] ?? selection.value ?? "";
  return edit(`Add ${op}`, { do: "add", op, graph: scope(), after, insert: true });
}

/** To the first input that the node lacks, or else to the one that the user chooses. */
export async function connect(value: string, { node, value: output }: Card) {
  const { graph } = getState();
  if (!node) {
    if (value === output) return;
    return edit("Change an output", { do: "replace_output", name: output, value, graph: scope() });
  }
  const { inputs } = await ask<Operator>("operator", { op: node.op, scope: scope() });
  const isOpenEnded = !inputs.length || inputs.at(-1)?.option === "variadic";
  const count = Math.max(inputs.length, node.inputs.length + (isOpenEnded ? 1 : 0));
  const places = Array.from({ length: count }, (_, place) => place);
  const isLacking = (place: number) =>
    node.inputs[place]
      ? !graph.has(node.inputs[place])
      : inputs[place] && inputs[place].option !== "optional";
  const index =
    places.find(isLacking) ??
    (count === 1
      ? 0
      : await choose(
          `Which input of ${labelOf(node)}?`,
          places.map((place) => [
            graph.portName(node, place),
            node.inputs[place] || "not connected",
          ]),
        ));
  if (index !== undefined) await edit("Connect", { do: "connect", node: node.id, index, value });
}

/** With `reconnect`, what read a node reads that node's input. */
export async function removeSelection(reconnect: boolean, selection = getState().selection) {
  const { graph } = getState();
  const { value } = selection;
  if (value === null) {
    const nodes = graph.nodes.filter(({ id }) => selection.nodes.has(id)).map(({ id }) => id);
    if (nodes.length)
      await edit(`Delete ${counted(nodes.length, "node")}`, { do: "remove", nodes, reconnect });
    return;
  }
  const { inputs, outputs } = graph.outline;
  const kind = outputs.includes(value) ? "output" : inputs.includes(value) ? "input" : "weight";
  if (kind !== "weight" || (graph.stored.has(value) && !graph.producer(value))) {
    return edit(`Delete the ${kind}`, { do: `remove_${kind}`, name: value, graph: scope() });
  }
  const cuts: Edit[] = graph
    .consumers(value)
    .flatMap((node) =>
      node.inputs.flatMap((name, index) =>
        name === value ? [{ do: "connect", node: node.id, index, value: null }] : [],
      ),
    );
  await edit("Disconnect", ...cuts);
}

export async function copySelection(deed = "Copied") {
  const nodes = selectedIds();
  if (!nodes.length) return;
  await inTurn(({ revision }) => ask("copy", { revision, nodes }));
  tell(`${deed} ${counted(nodes.length, "node")}.`);
}

export async function cutSelection() {
  // Something else may be selected by the time that the copy is made.
  const { selection } = getState();
  await copySelection("Cut");
  await removeSelection(true, selection);
}

export const paste = () => edit("Paste", { do: "paste", graph: scope() });

export function makeTemplate() {
  const nodes = selectedIds();
  return askFor({
    title: "Make a template",
    intro: `It takes the place of ${counted(nodes.length, "node")}, and can be used again. Their weights become its inputs.`,
    fields: [{ name: "name", label: "Name", value: "Block" }],
    action: "Make",
    submit: ({ name }) => edit(`Make the template ${name}`, { do: "group", nodes, name }),
  });
}
