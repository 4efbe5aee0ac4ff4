/** The tools that work on a whole model. */

import type { Outcome, Problem } from "../data/types";
import { job } from "../state/jobs";
import { reload } from "../state/model";
import { getState } from "../state/store";
import { Facts, Note, Section } from "../ui/controls";
import { figure } from "../ui/format";
import type { Item } from "../ui/Menu";
import { wholeNumber, words } from "../ui/parse";
import { Dialog, show } from "./Dialog";
import { pickFiles, pickTarget } from "./files";
import { proposed } from "./filing";
import { type Answers, askFor, type Question, withConsent } from "./forms";

const COMPARE: Question = {
  name: "compare",
  label: "Measure how far the outputs move",
  kind: "tick",
  value: "on",
  hint: "On the input that is chosen under Inspect.",
};

function report(title: string, { nodes, changes, drift, notes }: Outcome, last: string) {
  const rows = Object.entries(changes ?? {}).map(([what, count]): [string, string] => [
    what,
    figure(count),
  ]);
  if (nodes?.[0]) rows.unshift(["nodes", `${figure(nodes[0])} → ${figure(nodes[1])}`]);
  return show((close) => (
    <Dialog title={title} dismiss={close}>
      <Facts rows={rows} />
      {drift && (
        <Section title="How far the outputs moved">
          <Facts
            rows={drift.outputs.map(({ name, max_abs, relative, note }) => [
              name,
              note || `${figure(max_abs)} at most, or ${figure(relative)} of its largest value`,
            ])}
          />
        </Section>
      )}
      {notes.map((note) => (
        <Note key={note} tone="warning">
          {note}
        </Note>
      ))}
      <Note>{last}</Note>
    </Dialog>
  ));
}

function changing(
  title: string,
  verb: string,
  intro: string,
  fields: Question[],
  read: (answers: Answers) => object,
) {
  return async () => {
    const answers = await askFor({
      title,
      intro,
      fields: [...fields, COMPARE],
      action: "Run",
      submit: read,
    });
    if (!answers) return;
    const outcome = await job<Outcome>(title, "change", {
      verb,
      options: read(answers),
      compare: !!answers.compare,
    });
    await reload();
    await report(`${title}: done`, outcome, "Undo takes it back.");
  };
}

function conversion({ batch, opset, types, keep_io }: Answers) {
  const pairs = words(types.replace(/\s*=\s*/g, "=")).map((pair) => pair.split("="));
  if (pairs.some((pair) => pair.length !== 2))
    throw new Error("Write the types as in int64=int32.");
  if (!batch.trim() && !opset.trim() && !pairs.length) throw new Error("Fill in what to change.");
  return {
    batch: /^\s*\d+\s*$/.test(batch) ? Number(batch) : batch.trim() || null,
    opset: opset.trim() ? wholeNumber(opset, "The opset") : null,
    types: pairs.length ? Object.fromEntries(pairs) : null,
    keep_io: pairs.length > 0 && !!keep_io,
  };
}

async function fromTorch() {
  const { torch } = getState().setup;
  const title = "Import from PyTorch";
  if (!torch.length) {
    return explain(
      title,
      "Importing runs your code, so the module is named when the Designer starts:",
      "headrace design --torch net.py:Net",
    );
  }
  const answers = await askFor({
    title,
    action: "Next",
    fields: [
      { name: "module", label: "Module", options: torch.map((name) => [name, name]) },
      {
        name: "inputs",
        label: "Inputs",
        kind: "lines",
        value: "image=float32[batch,3,224,224]",
        hint: "One on each line.",
      },
      { name: "arguments", label: "Arguments of the module", placeholder: "width=64 depth=4" },
      { name: "hasWeights", label: "Load its weights from a checkpoint", kind: "tick" },
    ],
  });
  if (!answers) return;
  const { hasWeights, ...given } = answers;
  const [weights] = hasWeights
    ? await pickFiles("Choose the checkpoint", [".pt", ".pth", ".ckpt", ".bin"])
    : [null];
  const proposal = `${given.module.replace(/.*[:/]/, "").replace(/\..*/, "")}.onnx`;
  const path =
    weights !== undefined && (await pickTarget({ title: "Save the imported model", proposal }));
  if (!path) return;
  const outcome = await withConsent((seen) =>
    job<Outcome>(title, "from_torch", { ...given, weights, path, seen }),
  );
  await reload();
  await report(`${title}: done`, outcome, `Saved ${path}.`);
}

async function toTorch() {
  const title = "Export to PyTorch";
  const intro =
    "Writes a readable torch.nn module, with its weights beside it as .npz. Only comparing needs PyTorch.";
  const answers = await askFor({ title, intro, fields: [COMPARE], action: "Next" });
  const path = answers && (await pickTarget({ title, proposal: proposed("_torch.py") }));
  if (!path) return;
  const compare = !!answers.compare;
  await report(
    `${title}: done`,
    await withConsent((seen) => job(title, "to_torch", { path, seen, compare })),
    `Saved ${path}.`,
  );
}

async function toEngine() {
  const title = "Export to TensorRT";
  const answers = await askFor({
    title,
    intro:
      "It needs a GPU and TensorRT on the server. The engine has the model's own types, so convert to FP16 first.",
    fields: [{ name: "ranges", label: "Sizes that may vary", placeholder: "batch=1,32" }],
    action: "Next",
  });
  const path = answers && (await pickTarget({ title, proposal: proposed(".engine") }));
  if (!path) return;
  const { files } = await withConsent((seen) =>
    job<{ files: string[] }>(title, "engine", { path, seen, ...answers }),
  );
  await explain(
    `${title}: done`,
    "Open the .graph.json to see the engine's layers with their times.",
    files.join("\n"),
  );
}

function explain(title: string, text: string, code: string) {
  return show((close) => (
    <Dialog title={title} dismiss={close}>
      <p>{text}</p>
      <pre>{code}</pre>
    </Dialog>
  ));
}

async function deepCheck() {
  const { errors, warnings } = await job<Record<string, Problem[]>>("Deep check", "deep_check");
  await show((close) => (
    <Dialog title="Deep check" dismiss={close}>
      {!errors.length && <Note tone="good">The model runs.</Note>}
      {[...[...errors, ...warnings].slice(0, 200).entries()].map(([place, problem]) => (
        <Note key={place} tone={problem.severity}>
          {problem.node && `${problem.node}: `}
          {problem.message} {problem.remedy}
        </Note>
      ))}
    </Dialog>
  ));
}

const SETTINGS = `version = 1

[tools.simplify]
command = ["{python}", "-m", "onnxsim", "{input}", "{output}"]`;

export function toolItems(): Item[] {
  const { tools, toolsProblem } = getState().setup;
  const keepPorts: Question = {
    name: "keep_io",
    label: "Inputs and outputs keep their types",
    kind: "tick",
  };
  const help =
    "Declare them in ~/.config/headrace/tools.toml, or in the file that --settings names, and reload this page.";
  return [
    {
      text: "Sanitize…",
      run: changing(
        "Sanitize",
        "sanitize",
        "Folds constants, makes slices static, hoists work out of loops and removes dead nodes.",
        [],
        () => ({}),
      ),
    },
    {
      text: "Convert to FP16…",
      run: changing(
        "Convert to FP16",
        "fp16",
        "Nodes that would overflow stay in float32. A real input finds them better than a generated one.",
        [
          {
            name: "keep",
            label: "Also keep in float32",
            placeholder: "Nodes or operators, such as Softmax",
          },
          { ...keepPorts, value: "on" },
        ],
        ({ keep, keep_io }) => ({ keep: words(keep), keep_io: !!keep_io }),
      ),
    },
    {
      text: "Convert types, batch or opset…",
      run: changing(
        "Convert",
        "convert",
        "What you leave empty stays as it is.",
        [
          { name: "batch", label: "Batch size", placeholder: "8, or a name for an open size" },
          { name: "opset", label: "Opset", placeholder: "21" },
          { name: "types", label: "Element types", placeholder: "int64=int32" },
          keepPorts,
        ],
        conversion,
      ),
    },
    { text: "Deep check", run: deepCheck },
    { text: "Import from PyTorch…", run: fromTorch, isApart: true },
    { text: "Export to PyTorch…", run: toTorch },
    { text: "Export to TensorRT…", run: toEngine },
    ...tools.map(({ name, description }, place) => ({
      text: `Run ${name}…`,
      run: changing(name, "tool", description, [], () => ({ name })),
      isApart: place === 0,
    })),
    {
      text: "Add your own tools…",
      run: () => explain("Your own tools", toolsProblem || help, SETTINGS),
      isApart: !tools.length,
    },
  ];
}
