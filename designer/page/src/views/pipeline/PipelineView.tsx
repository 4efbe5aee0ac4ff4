import {
  ChevronLeft,
  ChevronRight,
  FolderOpen,
  RefreshCw,
  RotateCcw,
  Workflow,
} from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { Canvas } from "../../canvas/Canvas";
import type { Marks } from "../../canvas/look";
import type { Pace, Pipeline } from "../../data/pipelines";
import { Graph } from "../../graph/graph";
import { Workbench } from "../../panels/Workbench";
import { job, useLoaded } from "../../state/jobs";
import { configure, select, useStore } from "../../state/store";
import { Button, Empty, IconButton, Note } from "../../ui/controls";
import { duration } from "../../ui/format";
import { pickInput } from "../inspect/InputBar";
import { Arguments } from "./Arguments";
import { Samples } from "./Samples";
import { Speed } from "./Speed";

const NO_PIPELINE = {
  scope: "",
  name: "",
  inputs: [],
  outputs: [],
  outer: [],
  nodes: [],
  types: {},
  stored: {},
  ports: {},
};

function graphOf(pipeline?: Pipeline): Graph {
  const types = Object.fromEntries(pipeline?.steps.map(({ value, type }) => [value, type]) ?? []);
  return Graph.of({ ...(pipeline?.outline ?? NO_PIPELINE), types });
}

function Open({ name }: { name: string }) {
  const { changes, files } = useStore((state) => state.settings);
  const revision = useStore((state) => state.status.revision);
  const selection = useStore((state) => state.selection);
  const sight = useStore((state) => state.sight);
  const [page, setPage] = useState(0);
  const [reloads, setReloads] = useState(0);
  const [timing, setTiming] = useState({ step: null as number | null });
  const loaded = useLoaded(
    () => job<Pipeline>("Draw samples", "pipeline", { page }),
    [page, changes, files, reloads],
  );
  // A wrong argument must not take away the form that can mend it.
  const last = useRef(loaded.value);
  last.current = loaded.value ?? last.current;
  const pipeline = last.current;
  const failure = loaded.error ?? pipeline?.failure;

  const graph = useMemo(() => graphOf(pipeline), [pipeline]);
  const id =
    selection.value === null ? [...selection.nodes][0] : graph.producer(selection.value)?.id;
  // The program may have lost that operator since it was selected.
  const isDetailed = pipeline && id !== undefined && graph.byId.has(id) && selection.nodes.size < 2;
  // Timing takes seconds, so it waits until the user is done with the arguments.
  const timed = useRef(changes);
  if (!isDetailed) timed.current = changes;
  const pace = useLoaded(
    () =>
      pipeline && !failure
        ? job<Pace>("Measure the speed", "pace", { step_ms: timing.step })
        : undefined,
    [!!pipeline && !failure, timed.current, timing, revision, reloads],
  );
  const marks = useMemo((): Marks => {
    const times = new Map(
      Object.entries(pace.value?.operators ?? {}).map(([node, ms]) => [Number(node), ms]),
    );
    return pace.value ? { heat: { times, label: duration } } : {};
  }, [pace.value]);

  const hasChanges = Object.values(changes).some((own) => Object.keys(own).length);
  const content = (
    <>
      <header className="bar-of-dock">
        <h2>Samples after each step</h2>
        <span className="spacer" />
        {hasChanges && (
          <Button icon={RotateCcw} onClick={() => configure({ changes: {} })}>
            Put all arguments back
          </Button>
        )}
        {pipeline?.outline.isFed && (
          <IconButton icon={FolderOpen} label="Choose files to feed" onClick={pickInput} />
        )}
        <IconButton
          icon={RefreshCw}
          label="Read the program again"
          onClick={() => setReloads(reloads + 1)}
        />
        <IconButton
          icon={ChevronLeft}
          label="Earlier samples"
          disabled={!page}
          onClick={() => setPage(page - 1)}
        />
        <IconButton icon={ChevronRight} label="Later samples" onClick={() => setPage(page + 1)} />
      </header>
      {failure && <Note tone="error">{failure}</Note>}
      <div className="scrolls" aria-busy={loaded.isLoading}>
        {pipeline && <Samples pipeline={pipeline} selected={id} />}
      </div>
    </>
  );
  return (
    <Workbench
      graph={graph}
      dock={{ label: "Samples", size: 350, content }}
      details={
        isDetailed ? (
          <Arguments key={id} pipeline={pipeline} id={id} pace={pace.value} />
        ) : (
          <Speed
            pipeline={pipeline}
            pace={pace}
            step={timing.step}
            measure={(step) => setTiming({ step })}
          />
        )
      }
    >
      <Canvas
        {...{ graph, name, marks, selection, sight, select }}
        identity="pipeline"
        revision="pipeline"
        enter={() => {}}
      />
    </Workbench>
  );
}

export function PipelineView() {
  const name = useStore((state) => state.setup.pipeline);
  if (name) return <Open name={name.replace(/.*[/:]/, "")} />;
  return (
    <Empty icon={Workflow} title="No pipeline was named">
      Showing one runs your code, so it is named when the Designer starts:
      <pre>
        {
          "headrace design train.py:pipeline\nheadrace design model.onnx --pipeline train.py:pipeline"
        }
      </pre>
    </Empty>
  );
}
