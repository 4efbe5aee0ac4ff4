/** Dialogs for inputs and weights. */

import { ask } from "../data/server";
import { type Edit, edit } from "../state/model";
import { getState, scope, showValue } from "../state/store";
import { pickFiles } from "./files";
import { askFor, type Question } from "./forms";

export async function addInput() {
  const isFirst = !getState().graph.has("x");
  const answers = await askFor({
    title: "Add an input",
    fields: [
      { name: "name", label: "Name", value: isFirst ? "x" : "" },
      {
        name: "type",
        label: "Type",
        value: "float32[batch,3,224,224]",
        hint: "A name in place of a size leaves it open.",
      },
    ],
    action: "Add",
    submit: ({ name, type }) =>
      edit("Add an input", { do: "add_input", name, type: type || null, graph: scope() }),
  });
  if (answers) showValue(answers.name);
}

/** `name` is that of a weight to change. `connect` gives the edit that attaches a new one. */
export async function setWeight(name: string, isNew: boolean, connect?: (name: string) => Edit) {
  const { graph } = getState();
  const text = isNew ? null : await ask<string | null>("weight", { name, scope: scope() });
  const sources: [string, string][] = [
    ["typed", "The values below"],
    ["random", "Random, as He initialises"],
    ["file", "A .npy file"],
  ];
  const fields: Question[] = [
    { name: "type", label: "Type", value: isNew ? "float32[8]" : graph.types.get(name) },
    { name: "source", label: "Fill with", options: sources },
    {
      name: "values",
      label: "Values",
      kind: "lines",
      value: text ?? (isNew ? "0" : ""),
      hint: "One value fills the whole shape.",
    },
  ];
  await askFor({
    title: isNew ? "Add a weight" : `Change ${name}`,
    fields: isNew ? [{ name: "name", label: "Name", value: name }, ...fields] : fields,
    action: isNew ? "Add" : "Change",
    async submit({ source, type, values, ...rest }) {
      const [file] = source === "file" ? await pickFiles("Choose the array", [".npy"]) : [];
      if (source === "file" && !file) throw new DOMException("No file", "AbortError");
      const content = file ? { file } : { type, values: source === "typed" ? values : null };
      const own = rest.name ?? name;
      const setting = { do: "set_weight", name: own, graph: scope(), new: isNew, ...content };
      await edit(`Set ${own}`, setting, ...(connect ? [connect(own)] : []));
    },
  });
}
