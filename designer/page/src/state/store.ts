/** All that the page's parts share. */

import type { ReactNode } from "react";
import { create } from "zustand";
import { type Progress, Unreachable } from "../data/server";
import type { FileRef, Setup, Status, Summary } from "../data/types";
import type { Graph } from "../graph/graph";

export type Mode = "Edit" | "Profile" | "Inspect" | "Weights" | "Compare" | "Pipeline";

export type Theme = "light" | "dark";

export interface Selection {
  nodes: Set<number>;
  value: string | null;
}

/** What a canvas is to bring into sight. */
export interface Sight {
  node?: number;
  value?: string;
}

/** What models are run on, and a pipeline's changed arguments. It goes with every job. */
export interface Settings {
  source: "generated" | "files" | "pipeline";
  files: (FileRef & { input?: string })[];
  labels: FileRef | null;
  shapes: string;
  mean: string;
  std: string;
  bgr: boolean;
  batch: number;
  provider: string;
  changes: Record<string, Record<string, string>>;
}

export interface Crumb {
  title: string;
  scope: string;
  /** The node through which it was entered. */
  via?: number;
}

export interface Running extends Progress {
  title: string;
  started: number;
  cancel(): void;
}

interface Store {
  setup: Setup;
  status: Status;
  graph: Graph;
  summary: Summary | null;
  /** Below the main graph. */
  trail: Crumb[];
  mode: Mode;
  selection: Selection;
  sight: Sight | null;
  theme: Theme;
  settings: Settings;
  jobs: Running[];
  dialogs: { key: number; content: ReactNode }[];
  message: { text: string; isError: boolean } | null;
  isOffline: boolean;
}

export const NOTHING: Selection = { nodes: new Set(), value: null };

// Nothing is rendered before `start` has filled it.
export const useStore = create<Store>(
  () => ({ trail: [], selection: NOTHING, sight: null, jobs: [], dialogs: [] }) as unknown as Store,
);
export const { getState, setState } = useStore;

/** That of the graph on show. */
export const scope = () => getState().graph.outline.scope;

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);

export function isCancelled(error: unknown): boolean {
  return error instanceof DOMException && error.name === "AbortError";
}

export function tell(text: string) {
  setState({ message: { text, isError: false } });
}

/** For what a click starts: a failure is shown, and gives nothing. */
export async function attempt<T>(work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Unreachable) setState({ isOffline: true });
    else if (!isCancelled(error)) setState({ message: { text: messageOf(error), isError: true } });
  }
}

export function select(selection: Selection) {
  setState({ selection });
}

export function showNodes(ids: number[]) {
  setState({ selection: { nodes: new Set(ids), value: null }, sight: { node: ids[0] } });
}

export function showValue(value: string) {
  setState({ selection: { nodes: new Set(), value }, sight: { value } });
}

export function setMode(mode: Mode) {
  const isOtherGraph = (mode === "Pipeline") !== (getState().mode === "Pipeline");
  setState(isOtherGraph ? { mode, selection: NOTHING, sight: null } : { mode });
}

export function configure(changes: Partial<Settings>) {
  setState(({ settings }) => ({ settings: { ...settings, ...changes } }));
}
