/** What the server sends. A number that is not finite comes as text. */

export type Figure = number | "nan" | "inf" | "-inf";
export type FileRef = { path: string } | { key: string; name: string };
/** The calls and loops around a node, and then the node: each a scope and an id. */
export type Places = Record<string, [string, number][]>;

export interface NodeRow {
  id: number;
  /** Every node ranks after those that it reads from, unless they form a cycle. */
  rank: number;
  name: string;
  op: string;
  inputs: string[];
  outputs: string[];
  attributes?: [string, string][];
  /** The title and the scope of each subgraph, or of its template. */
  inner?: [string, string][];
  /** What its subgraphs read from outside. */
  captures?: string[];
  /** Its name scopes, where the name does not hold them. */
  path?: string[];
  /** The fused pass of a pipeline that it belongs to. */
  frame?: string;
  constant?: boolean;
  template?: boolean;
  /** The page's own notes, which spare an edit 100,000 look-ups by name. */
  scopes?: string[];
  sources?: (NodeRow | undefined)[];
}

export interface Outline {
  scope: string;
  name: string;
  inputs: string[];
  outputs: string[];
  outer: string[];
  nodes: NodeRow[];
  types: Record<string, string>;
  /** Weights and constants, with their values if they are tiny. */
  stored: Record<string, string>;
  ports: Record<string, string[]>;
}

export interface Changes extends Outline {
  removed: number[];
  unstored: string[];
}

export interface Status {
  revision: string;
  lineage: string;
  name: string;
  path: string | null;
  unsaved: boolean;
  changedOnDisk: boolean;
  undo: string | null;
  redo: string | null;
  templates: string[];
  notice: string;
}

export interface GraphReply {
  state: Status;
  outline?: Outline;
  changes?: Changes;
  made?: number[];
}

export interface Setup {
  folder: string;
  pipeline: string | null;
  torch: string[];
  tools: { name: string; description: string }[];
  toolsProblem: string;
  providers: string[];
  inputs: { files: (FileRef & { input?: string })[]; labels: FileRef | null };
  profiles: number;
  compared: boolean;
  startsOnPipeline: boolean;
}

export interface Problem {
  severity: "error" | "warning";
  message: string;
  remedy: string;
  node: string | null;
  id?: number | null;
  value: string | null;
  graph: string;
}

export interface Summary {
  info: {
    name: string;
    producer: string;
    doc: string;
    opsets: Record<string, number>;
    nodes: number;
    operators: Record<string, number>;
    parameters: number;
    weight_bytes: number;
    metadata: Record<string, string>;
  };
  errors: number;
  warnings: number;
  problems: Problem[];
}

export interface Port {
  name: string;
  option: "single" | "optional" | "variadic";
  doc: string;
  types: string;
}

export interface Operator {
  op: string;
  since?: number;
  template?: boolean;
  doc: string;
  inputs: Port[];
  outputs: Port[];
  attributes: {
    name: string;
    kind: string;
    required: boolean;
    default: string;
    doc: string;
    choices: string[];
  }[];
}

export interface Difference {
  name: string;
  max_abs: Figure;
  mean_abs: Figure;
  relative: Figure;
  note: string;
}

export interface Outcome {
  changes?: Record<string, number>;
  nodes?: [number, number];
  drift: { outputs: Difference[]; engine: string } | null;
  notes: string[];
}

export interface Guess {
  index: number;
  label: string | null;
  probability: Figure;
}

export interface Comparison {
  name: string;
  revision: string;
  lineage: string;
  tolerance: number;
  diff: Outcome & {
    structure: {
      kind: "added" | "removed" | "changed" | "renamed";
      part: string;
      first: string | null;
      second: string | null;
      detail: string;
      graph: string;
    }[];
    weights: Difference[];
  };
  divergence: {
    first: Difference | null;
    node: string | null;
    twin: string | null;
    tensors: Difference[];
  } | null;
  outlines: Record<string, Outline>;
  first: Places;
  second: Places;
}
