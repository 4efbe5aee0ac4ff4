import type { Outline } from "./types";

export interface Argument {
  name: string;
  text: string;
  /** What the program has. */
  written: string;
  /** The operator that gives it for each sample. */
  from: string;
  default: string;
  type: string;
  editable: boolean;
}

export interface Step {
  node: number;
  value: string;
  type: string;
  role: string;
  /** Null for a sample that took another branch. */
  cells: ({ type: string; text: string; picture?: string } | null)[];
}

export interface Pipeline {
  outline: Outline & {
    isFed: boolean;
    operators: { key: string; doc: string; arguments: Argument[] }[];
    passes: { primitives: string; nodes: number[]; rules: string[]; result: string }[];
  };
  sources: string[];
  steps: Step[];
  failure: string;
}

export interface Pace {
  samples_per_second: number;
  threads: number;
  stages: Record<string, number>;
  advice: string[];
  operators: Record<string, number>;
  passes: { primitives: string; nodes: number[]; rules: string[]; ms: number }[];
  /** Why the open model could not be timed. */
  unfit?: string;
  verdict?: {
    bottleneck: "loader" | "model" | "both";
    loader: number;
    model: number;
    model_waits: number;
    engine: string;
    batch: number;
  };
}
