import { FolderOpen, SkipForward, SlidersHorizontal, Tags } from "lucide-react";
import { nameOf, pickFiles } from "../../dialogs/files";
import { askFor, choose } from "../../dialogs/forms";
import { configure, getState, type Settings, useStore } from "../../state/store";
import { Button, IconButton, Select } from "../../ui/controls";

const SUFFIXES = [
  ".jpg",
  ".png",
  ".npy",
  ".npz",
  ".jpeg",
  ".webp",
  ".bmp",
  ".tif",
  ".tiff",
  ".pb",
  ".wav",
  ".flac",
];

export async function pickInput() {
  const files = await pickFiles("Choose a picture or an array", SUFFIXES);
  const { graph, settings, mode } = getState();
  const { inputs, scope } = graph.outline;
  if (!files.length) return;
  if (inputs.length < 2 || scope || mode === "Pipeline" || nameOf(files[0]).endsWith(".npz")) {
    return configure({ source: "files", files });
  }
  const place = await choose(
    "For which input?",
    inputs.map((name) => [name, graph.types.get(name) ?? ""]),
  );
  if (place === undefined) return;
  const others = settings.files.filter(({ input }) => input && input !== inputs[place]);
  configure({
    source: "files",
    files: [...others, ...files.map((file) => ({ ...file, input: inputs[place] }))],
  });
}

function setOptions() {
  const { shapes, mean, std, bgr } = getState().settings;
  return askFor({
    title: "How to make the input",
    intro:
      "A picture is scaled to cover the input and cut at its centre. Its pixels run from 0 to 255.",
    fields: [
      { name: "shapes", label: "Open sizes", value: shapes, placeholder: "batch=8 length=128" },
      {
        name: "mean",
        label: "Subtract",
        value: mean,
        placeholder: "ImageNet's mean: 123.7, 116.3, 103.5",
      },
      {
        name: "std",
        label: "Divide by",
        value: std,
        placeholder: "ImageNet's deviation: 58.4, 57.1, 57.4",
      },
      { name: "bgr", label: "The model takes blue first", kind: "tick", value: bgr ? "on" : "" },
    ],
    action: "Keep",
    submit: ({ bgr, ...texts }) => configure({ ...texts, bgr: !!bgr }),
  });
}

async function pickLabels() {
  const [labels] = await pickFiles("Choose the names of the classes", [".txt", ".json"]);
  if (labels) configure({ labels });
}

export function InputBar() {
  const { source, files, batch } = useStore((state) => state.settings);
  const pipeline = useStore((state) => state.setup.pipeline);
  const options: [string, string][] = [["generated", "Generated input"]];
  if (files.length) options.push(["files", files.map(nameOf).join(", ")]);
  if (pipeline) options.push(["pipeline", `Batch ${batch + 1} of the pipeline`]);
  return (
    <>
      <Select
        label="Input"
        value={source}
        options={options}
        choose={(kind) => configure({ source: kind as Settings["source"] })}
      />
      {source === "pipeline" && (
        <Button icon={SkipForward} onClick={() => configure({ batch: batch + 1 })}>
          Next batch
        </Button>
      )}
      <Button icon={FolderOpen} onClick={pickInput}>
        Choose an input
      </Button>
      <IconButton icon={Tags} label="Name the classes" onClick={pickLabels} />
      <IconButton icon={SlidersHorizontal} label="How to make the input" onClick={setOptions} />
    </>
  );
}
