/** Opening and saving. */

import { ask, download, offer, upload } from "../data/server";
import type { FileRef, GraphReply, Status } from "../data/types";
import { compareWith } from "../state/comparing";
import { useLoaded } from "../state/jobs";
import { edit, inTurn, receive } from "../state/model";
import { loadProfile, showLatestRun, useProfiles } from "../state/profiles";
import { configure, getState, setMode, setState, tell } from "../state/store";
import { Link, Note } from "../ui/controls";
import { stem } from "../ui/format";
import { nameOf, pickFiles, pickTarget } from "./files";
import { confirm, withConsent } from "./forms";

/** A name beside the model's own. */
export function proposed(ending: string): string {
  const { path, name } = getState().status;
  return stem(path ?? name) + ending;
}

/** The model that was open keeps its unsaved work. */
async function switchModel(request: string, given: Record<string, unknown>) {
  const before = getState().status;
  await inTurn(async () => receive(await ask<GraphReply>(request, given)));
  useProfiles.setState({ first: null, second: null });
  if (getState().mode !== "Pipeline") setMode("Edit");
  if (before.unsaved && before.lineage !== getState().status.lineage) {
    tell(`Your unsaved work on ${before.name} is kept. File, Open lists it.`);
  }
}

/** Null is a new model. */
export async function open(file: FileRef | null, times?: FileRef) {
  await switchModel("open", { file, times });
  if (file && nameOf(file).endsWith(".json")) showLatestRun();
}

type Draft = { name: string } & ({ path: string } | { draft: string });

function Unsaved({ close }: { close(): void }) {
  const { value } = useLoaded(() => ask<Draft[]>("unsaved"), []);
  const resume = (one: Draft) =>
    "path" in one ? open({ path: one.path }) : switchModel("resume", { draft: one.draft });
  return value?.map((one) => (
    <Note key={"path" in one ? one.path : one.draft} tone="warning">
      There is unsaved work on <Link onClick={() => [close(), resume(one)][1]}>{one.name}</Link>.
    </Note>
  ));
}

/** An engine comes as its layers and their times. */
function openAmong(files: FileRef[]) {
  const times = files.find((file) => /profile[^/]*(?<!\.graph)\.json$/i.test(nameOf(file)));
  const model = files.find((file) => file !== times);
  return model ? open(model, times) : times && loadProfile(times);
}

export async function pickModel() {
  await openAmong(
    await pickFiles("Open a model or a TensorRT graph", [".onnx", ".json"], (close) => (
      <Unsaved close={close} />
    )),
  );
}

export async function takeDropped(dropped: File[]) {
  const weights = dropped.find(({ name }) => /\.(pt|pth|ckpt|safetensors)$/i.test(name));
  if (weights) throw new Error(`${weights.name} is no ONNX model. Use Tools, Import from PyTorch.`);
  const files = await Promise.all(dropped.map(upload));
  const [{ name }, { mode }] = [files[0], getState()];
  if (/\.onnx$/i.test(name) && mode === "Compare") await compareWith(files[0]);
  else if (/\.(txt|json)$/i.test(name) && mode === "Inspect") configure({ labels: files[0] });
  else if (/\.json$/i.test(name) && mode === "Profile" && files.length === 1)
    await loadProfile(files[0]);
  else if (/\.(onnx|json)$/i.test(name)) await openAmong(files);
  else {
    configure({ source: "files", files });
    if (mode !== "Pipeline") setMode("Inspect");
  }
}

async function saveTo(path: string | null) {
  const status = await withConsent((seen) =>
    inTurn(({ revision }) => ask<Status>("save", { revision, path, seen })),
  );
  setState({ status });
  tell(`Saved ${status.path}.`);
}

export const saveAs = () =>
  pickTarget({ title: "Save the model", proposal: proposed(".onnx"), write: saveTo });

export const save = () => (getState().status.path ? saveTo(null) : saveAs());

export async function revert() {
  const intro = "All changes since the model was last saved will be lost.";
  if (getState().status.unsaved && !(await confirm("Discard your changes?", intro, "Discard")))
    return;
  await inTurn(async () => receive(await ask("revert")));
}

async function saveFile(
  title: string,
  proposal: string,
  write: (path: string, seen: string) => Promise<unknown>,
) {
  const path = await pickTarget({
    title,
    proposal,
    write: (path) => withConsent((seen) => write(path, seen)),
  });
  if (path) tell(`Saved ${path}.`);
}

export function extractSelection() {
  const nodes = [...getState().selection.nodes];
  return saveFile("Extract the selection", proposed("-part.onnx"), (path, seen) =>
    inTurn(({ revision }) => ask("extract", { revision, nodes, path, seen })),
  );
}

export function saveTemplate(name: string) {
  const proposal = `${name.replace(/.*\./, "").replace(/\W/g, "_")}.onnx`;
  return saveFile("Save the template", proposal, (path, seen) =>
    ask("save_template", { name, path, seen }),
  );
}

export async function importTemplate() {
  const [file] = await pickFiles("Import a template", [".onnx"]);
  if (file) await edit("Import a template", { do: "import_template", file });
}

export async function saveReport() {
  const { first, second } = useProfiles.getState();
  await download(await ask("report", { first, second }), `${stem(getState().status.name)}.html`);
}

export async function saveScript() {
  offer(new Blob([await ask<string>("script")]), `${stem(getState().status.name)}_edits.py`);
}
