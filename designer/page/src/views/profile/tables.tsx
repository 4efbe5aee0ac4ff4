import type { Kernel, NodeProfile, Run, Runs, TimeChange, Total } from "../../data/profiles";
import { Bar } from "../../ui/controls";
import { amount, bytes, duration, percent } from "../../ui/format";
import { type Column, Table } from "../../ui/Table";

export type Grouping = "Nodes" | "Kernels" | "Operators" | "Templates";

export interface Linked {
  isSelected(run: Run, names: string[]): boolean;
  pick(run: Run, names: string[]): void;
}

function measure<T>(
  title: string,
  value: (row: T) => number | null,
  format: (value: number) => string,
  width = 76,
): Column<T> {
  return { title, width, value, cell: (row) => (value(row) ? format(value(row) as number) : "–") };
}

function share<T extends { percent: number }>(rows: T[]): Column<T> {
  const most = rows.reduce((largest, row) => Math.max(largest, row.percent), 1e-9);
  return {
    title: "Share",
    width: 104,
    value: (row) => row.percent,
    cell: (row) => (
      <Bar share={row.percent / most} tone="hot">
        {percent(row.percent / 100)}
      </Bar>
    ),
  };
}

const named = <T extends { name: string }>(title: string): Column<T> => ({
  isName: true,
  title,
  value: (row) => row.name,
});
const operator = <T extends { op: string }>(): Column<T> => ({
  title: "Operator",
  value: (row) => row.op,
});

/** The nodes behind each row. */
function members(run: Run, grouping: Grouping): (name: string) => string[] {
  if (grouping === "Nodes") return (name) => [name];
  const groups = new Map<string, string[]>();
  for (const node of run.profile.nodes) {
    for (const key of grouping === "Operators" ? [node.op] : node.templates) {
      if (!groups.get(key)?.push(node.name)) groups.set(key, [node.name]);
    }
  }
  return (name) => groups.get(name) ?? [];
}

export function RunTable({
  run,
  grouping,
  isSelected,
  pick,
}: Linked & { run: Run; grouping: Grouping }) {
  const { nodes, kernels, operators, templates } = run.profile;
  const common = { label: `${grouping} by time`, sortedBy: "Time" };
  if (grouping === "Nodes") {
    const columns: Column<NodeProfile>[] = [
      named("Node"),
      operator(),
      measure("Time", (row) => row.time.median, duration),
      share(nodes),
      measure("FLOPs", (row) => row.flops, amount, 66),
      measure("Memory", (row) => row.output_bytes, bytes),
      measure("Weights", (row) => row.weight_bytes, bytes),
      measure("Depth", (row) => row.depth, String, 60),
    ];
    return (
      <Table
        key={grouping}
        {...common}
        rows={nodes}
        columns={columns}
        isSelected={(row) => isSelected(run, [row.name])}
        pick={(row) => pick(run, [row.name])}
      />
    );
  }
  if (grouping === "Kernels") {
    const columns: Column<Kernel>[] = [
      named("Kernel"),
      operator(),
      { title: "Provider", width: 80, value: (row) => row.provider },
      measure("Nodes", (row) => row.nodes.length, String, 60),
      measure("Time", (row) => row.time.median, duration),
      measure("Spread", (row) => row.time.std, duration),
      share(kernels),
    ];
    return (
      <Table
        key={grouping}
        {...common}
        rows={kernels}
        columns={columns}
        isSelected={(row) => isSelected(run, row.nodes)}
        pick={(row) => pick(run, row.nodes)}
      />
    );
  }
  const [rows, behind] = [grouping === "Operators" ? operators : templates, members(run, grouping)];
  const columns: Column<Total>[] = [
    named(grouping.slice(0, -1)),
    measure("Nodes", (row) => row.nodes, String),
    measure("Time", (row) => row.ms, duration),
    share(rows),
    measure("FLOPs", (row) => row.flops, amount),
  ];
  return (
    <Table
      key={grouping}
      {...common}
      rows={rows}
      columns={columns}
      isSelected={(row) => isSelected(run, behind(row.name))}
      pick={(row) => pick(run, behind(row.name))}
    />
  );
}

export function ChangeTable({
  runs,
  grouping,
  isSelected,
  pick,
}: Linked & { runs: Runs; grouping: Grouping }) {
  const { comparison, shown } = runs;
  const rows =
    comparison?.[
      grouping === "Operators" ? "operators" : grouping === "Templates" ? "templates" : "nodes"
    ] ?? [];
  const behind = members(shown[0], grouping);
  const most = rows.reduce((largest, row) => Math.max(largest, Math.abs(row.change)), 1e-9);
  const columns: Column<TimeChange>[] = [
    named(grouping.slice(0, -1)),
    measure("Run A", (row) => row.first, duration, 90),
    measure("Run B", (row) => row.second, duration, 90),
    {
      title: "B − A",
      width: 150,
      value: (row) => row.change,
      cell: ({ change, clear }) => (
        <Bar
          share={Math.abs(change) / most}
          tone={clear === false ? "unsure" : change < 0 ? "good" : "hot"}
        >
          {`${change < 0 ? "−" : "+"}${duration(Math.abs(change))}`}
        </Bar>
      ),
    },
    {
      title: "Beyond noise",
      width: 104,
      value: ({ clear }) => (clear === null ? "" : clear ? "yes" : "no"),
    },
  ];
  return (
    <Table
      key={grouping}
      label={`${grouping} in both runs`}
      rows={rows}
      columns={columns}
      isSelected={(row) => isSelected(shown[0], behind(row.name))}
      pick={(row) => pick(shown[0], behind(row.name))}
    />
  );
}
