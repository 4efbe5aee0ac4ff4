/** A saved report has its data inside, and answers in the server's place. */

import type { Runs } from "./profiles";
import type { Comparison, Operator, Outline, Setup, Status, Summary } from "./types";

interface Report {
  state: Status;
  outlines: Record<string, Outline>;
  summary: Summary;
  operators: Record<string, Operator>;
  runs: Runs;
  comparison: Comparison | null;
}

export const report: Report | null = JSON.parse(
  document.getElementById("report")?.textContent ?? "null",
);

export function answer(data: Report, name: string, given: Record<string, unknown>): unknown {
  const setup: Setup = {
    folder: "",
    pipeline: null,
    torch: [],
    tools: [],
    toolsProblem: "",
    providers: [],
    inputs: { files: [], labels: null },
    startsOnPipeline: false,
    profiles: data.runs.shown.length,
    compared: data.comparison !== null,
  };
  const answers: Record<string, unknown> = {
    setup,
    graph: { state: data.state, outline: data.outlines[given.scope as string] },
    summary: data.summary,
    operator: data.operators[given.op as string],
    profiles: data.runs,
    comparison: data.comparison,
  };
  return answers[name] ?? null;
}
