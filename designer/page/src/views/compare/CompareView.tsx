import { FolderOpen, GitCompareArrows, RefreshCw } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { Canvas } from "../../canvas/Canvas";
import type { Badge, Marks } from "../../canvas/look";
import { report } from "../../data/report";
import { ask } from "../../data/server";
import type { Comparison, Difference } from "../../data/types";
import { pickFiles } from "../../dialogs/files";
import { Graph } from "../../graph/graph";
import { Breadcrumbs, ModelCanvas } from "../../panels/ModelCanvas";
import { Workbench } from "../../panels/Workbench";
import { compareWith, useComparing } from "../../state/comparing";
import { useLoaded } from "../../state/jobs";
import { type Crumb, NOTHING, type Sight, showValue, useStore } from "../../state/store";
import { Button, Empty, Field, Link, Note, Tabs } from "../../ui/controls";
import { figure, numberOf } from "../../ui/format";
import { optionalNumber } from "../../ui/parse";
import { type Column, Table } from "../../ui/Table";
import { idIn, showNamed } from "../places";

type Change = Comparison["diff"]["structure"][number];
type Side = "first" | "second";

const TONES = { added: "added", removed: "warning", changed: "changed", renamed: "plain" } as const;
const PARTS = ["Structure", "Weights", "Tensors", "Outputs"] as const;

const CHANGES: Column<Change>[] = [
  {
    title: "Change",
    width: 84,
    value: (row) => row.kind,
    cell: (row) => <span className={`chip ${TONES[row.kind]}`}>{row.kind}</span>,
  },
  {
    title: "Name",
    value: (row) =>
      `${row.part} ${[...new Set([row.first, row.second])].filter(Boolean).join(" → ")}`,
  },
  { title: "Detail", value: (row) => row.detail.replaceAll(" -> ", " → ") },
];

const DIFFERENCES: Column<Difference>[] = [
  { title: "Name", value: (row) => row.name },
  { title: "Note", value: (row) => row.note },
  ...(
    [
      ["Largest", "max_abs"],
      ["Mean", "mean_abs"],
      ["Relative", "relative"],
    ] as const
  ).map(([title, key]) => ({
    title,
    width: 90,
    value: (row: Difference) => numberOf(row[key]),
    cell: (row: Difference) => figure(row[key]),
  })),
];

function marksOf(comparison: Comparison | undefined, side: Side, graph: Graph): Marks {
  if (!comparison) return {};
  const { diff, divergence } = comparison;
  const { scope } = graph.outline;
  const badges = new Map<number, Badge>();
  const mark = (id: number | undefined, badge: Badge) => id !== undefined && badges.set(id, badge);
  for (const { name } of diff.weights) {
    for (const reader of graph.stored.has(name) ? graph.consumers(name) : [])
      mark(reader.id, { text: "weights", tone: "changed" });
  }
  for (const change of diff.structure) {
    if (change.part !== "node" || change.kind === "renamed") continue;
    mark(idIn(comparison[side], change[side], scope), {
      text: change.kind,
      tone: TONES[change.kind],
    });
  }
  const value = side === "first" ? divergence?.first?.name : divergence?.twin;
  const id =
    side === "first"
      ? idIn(comparison.first, divergence?.node ?? null, scope)
      : graph.producer(value ?? "")?.id;
  mark(id, { text: "diverges here", tone: "error" });
  return { badges, values: new Map(value ? [[value, "error"]] : []) };
}

function Other({ comparison, sight }: { comparison: Comparison; sight: Sight | null }) {
  const [trail, setTrail] = useState<Crumb[]>([]);
  const [selection, select] = useState(NOTHING);
  const scope = trail.at(-1)?.scope ?? "";
  const graph = useMemo(() => Graph.of(comparison.outlines[scope]), [comparison, scope]);
  const marks = useMemo(() => marksOf(comparison, "second", graph), [comparison, graph]);
  useEffect(() => {
    setTrail([]);
    select({
      nodes: new Set(sight?.node === undefined ? [] : [sight.node]),
      value: sight?.value ?? null,
    });
  }, [sight]);
  function enter(id: number) {
    const [title, inner] = graph.byId.get(id)?.inner?.[0] ?? [];
    if (title && inner) setTrail([...trail, { title, scope: inner }]);
  }
  const { name, revision } = comparison;
  return (
    <Canvas
      {...{ graph, name, revision, marks, selection, select, sight, enter }}
      identity={`other ${name} ${revision} ${scope}`}
    >
      <Breadcrumbs name={name} trail={trail} go={setTrail} />
    </Canvas>
  );
}

function Verdict({
  comparison: { divergence, diff, tolerance },
  show,
}: {
  comparison: Comparison;
  show(): void;
}) {
  return (
    <>
      {divergence?.first ? (
        <Note tone="warning">
          The models first diverge at <Link onClick={show}>{divergence.first.name}</Link>
          {divergence.first.note
            ? `: ${divergence.first.note}`
            : `, by ${figure(divergence.first.relative)} of its largest value`}
          .
        </Note>
      ) : (
        divergence && (
          <Note tone="good">
            No tensor differs by more than {figure(tolerance)} of its largest value.
          </Note>
        )
      )}
      {diff.notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
    </>
  );
}

export function CompareView() {
  const { tolerance: typed, arrivals } = useComparing();
  const hasOther = useStore((state) => state.setup.compared) || arrivals > 0;
  const graph = useStore((state) => state.graph);
  const { revision, lineage } = useStore((state) => state.status);
  const loaded =
    useLoaded(() => ask<Comparison | null>("comparison"), [arrivals, lineage]).value ?? undefined;
  // Its marks would be on other nodes.
  const comparison = loaded?.lineage === lineage ? loaded : undefined;
  const tolerance = comparison?.tolerance ?? typed;
  const marks = useMemo(() => marksOf(comparison, "first", graph), [comparison, graph]);
  const [part, setPart] = useState<(typeof PARTS)[number]>("Structure");
  const [sight, setSight] = useState<Sight | null>(null);

  function showTensor(name: string, twin = name) {
    showValue(name);
    setSight({ value: twin });
  }
  function showDivergence() {
    const { first, twin, node } = comparison?.divergence ?? {};
    if (!comparison || !first) return;
    showTensor(first.name, twin ?? undefined);
    if (!graph.has(first.name)) showNamed(comparison.first, [node ?? null]);
  }
  function showChange({ part, first, second }: Change) {
    if (!comparison) return;
    if (part !== "node") return showTensor(first ?? second ?? "", second ?? undefined);
    showNamed(comparison.first, [first]);
    setSight({ node: idIn(comparison.second, second, "") });
  }
  useEffect(showDivergence, [comparison]);

  async function pickOther() {
    const [file] = await pickFiles("Choose the other model", [".onnx"]);
    if (file) await compareWith(file, tolerance);
  }
  async function setTolerance(text: string) {
    const wanted = optionalNumber(text, "The tolerance") ?? 0;
    if (hasOther) await compareWith(null, wanted);
    else useComparing.setState({ tolerance: wanted });
  }
  const { diff, divergence } = comparison ?? {};
  const differences = {
    Weights: diff?.weights,
    Tensors: divergence?.tensors,
    Outputs: diff?.drift?.outputs,
  };
  const content = (
    <>
      <header className="bar-of-dock">
        {comparison && <Tabs label="Differences" names={PARTS} chosen={part} choose={setPart} />}
        <span className="spacer" />
        {!report && (
          <>
            <Field label="Tolerance" value={`${tolerance}`} commit={setTolerance} />
            {hasOther && (
              <Button icon={RefreshCw} onClick={() => compareWith(null, tolerance)}>
                Compare again
              </Button>
            )}
            <Button icon={FolderOpen} kind={comparison ? undefined : "primary"} onClick={pickOther}>
              Choose the other model
            </Button>
          </>
        )}
      </header>
      {comparison && comparison.revision !== revision && (
        <Note>The model has been edited since this comparison.</Note>
      )}
      {comparison && <Verdict comparison={comparison} show={showDivergence} />}
      {!diff ? (
        <Empty icon={GitCompareArrows} title="What differs, and where does it begin?">
          Choose or drop a second model. Both run on the input that is chosen under Inspect.
        </Empty>
      ) : part === "Structure" ? (
        <Table label="Changes" rows={diff.structure} columns={CHANGES} pick={showChange} />
      ) : (
        <Table
          key={part}
          label={part}
          rows={differences[part] ?? []}
          columns={DIFFERENCES}
          pick={({ name }) => showTensor(name)}
        />
      )}
    </>
  );
  return (
    <Workbench dock={{ label: "Comparison", size: 280, content }}>
      <ModelCanvas marks={marks} />
      {comparison && <Other key={arrivals} comparison={comparison} sight={sight} />}
    </Workbench>
  );
}
