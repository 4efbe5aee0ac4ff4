import { MousePointerClick } from "lucide-react";
import { shortType } from "../../graph/text";
import { ModelCanvas } from "../../panels/ModelCanvas";
import { Workbench } from "../../panels/Workbench";
import { job, useLoaded } from "../../state/jobs";
import { visit } from "../../state/model";
import { useStore } from "../../state/store";
import { Empty, Note } from "../../ui/controls";
import { amount, figure, numberOf, percent } from "../../ui/format";
import { type Column, Table } from "../../ui/Table";
import type { Figures } from "./pictures";
import { TensorView } from "./TensorView";

interface Weight extends Figures {
  name: string;
  graph: string;
  type: string;
  count: number;
  nans: number;
  infinities: number;
}

const statistic = (title: string, key: "min" | "max" | "std"): Column<Weight> => ({
  title,
  width: 78,
  value: (row) => numberOf(row[key]),
  cell: (row) => figure(row[key]),
});

const COLUMNS: Column<Weight>[] = [
  {
    title: "Weight",
    value: (row) => row.name,
    cell: (row) => (
      <>
        {row.nans + row.infinities > 0 && <span className="chip error">not finite</span>} {row.name}
      </>
    ),
  },
  { title: "Type", width: 140, value: (row) => shortType(row.type) },
  { title: "Size", width: 66, value: (row) => row.count, cell: (row) => amount(row.count) },
  statistic("Minimum", "min"),
  statistic("Maximum", "max"),
  statistic("Deviation", "std"),
  { title: "Zeros", width: 62, value: (row) => row.sparsity, cell: (row) => percent(row.sparsity) },
];
const NO_MARKS = {};

export function WeightsView() {
  const graph = useStore((state) => state.graph);
  const revision = useStore((state) => state.status.revision);
  const { nodes, value } = useStore((state) => state.selection);
  const { value: weights, error } = useLoaded(
    () => job<Weight[]>("Read the weights", "weights"),
    [revision],
  );
  const candidates = value === null ? graph.byId.get([...nodes][0])?.inputs : [value];
  const name = candidates?.find((candidate) => graph.stored.has(candidate));
  const content = error ? (
    <Note tone="error">{error}</Note>
  ) : (
    <Table
      label="Weights"
      rows={weights ?? []}
      columns={COLUMNS}
      isSelected={(row) => row.name === name && row.graph === graph.outline.scope}
      pick={(row) => visit(row.graph, null, row.name)}
    />
  );
  const prompt = (
    <Empty icon={MousePointerClick} title="Choose a weight">
      In the table, or by clicking the node that reads it.
    </Empty>
  );
  return (
    <Workbench
      isWide
      dock={{ label: "Weights", size: 340, content }}
      details={name === undefined ? prompt : <TensorView name={name} sample={0} />}
    >
      <ModelCanvas marks={NO_MARKS} />
    </Workbench>
  );
}
