import type { Places } from "./types";

export interface Timing {
  median: number;
  std: number | null;
}

export interface NodeProfile {
  name: string;
  op: string;
  templates: string[];
  depth: number;
  kernel: string | null;
  time: Timing;
  percent: number;
  flops: number | null;
  output_bytes: number;
  weight_bytes: number;
}

export interface Kernel {
  name: string;
  op: string;
  provider: string;
  nodes: string[];
  time: Timing;
  percent: number;
}

export interface Total {
  name: string;
  nodes: number;
  ms: number;
  percent: number;
  flops: number;
}

export interface Profile {
  model: string;
  engine: string;
  inputs: Record<string, string>;
  runs: number;
  time: Timing;
  flops: number;
  weight_bytes: number;
  peak_bytes: number;
  nodes: NodeProfile[];
  kernels: Kernel[];
  operators: Total[];
  templates: Total[];
  notes: string[];
}

export interface TimeChange {
  name: string;
  first: number | null;
  second: number | null;
  change: number;
  clear: boolean | null;
}

export interface Run {
  index: number;
  profile: Profile;
  places: Places;
}

export interface Runs {
  titles: string[];
  shown: Run[];
  comparison?: {
    time: TimeChange;
    speedup: number;
    operators: TimeChange[];
    templates: TimeChange[];
    nodes: TimeChange[];
    notes: string[];
  };
}
