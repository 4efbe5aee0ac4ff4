import { type DependencyList, useEffect, useState } from "react";
import { stream } from "../data/server";
import { getState, isCancelled, messageOf, type Running, setState } from "./store";

/** Long work on the server. It is listed with its progress until it ends or is cancelled. */
export async function job<T>(title: string, name: string, given: object = {}): Promise<T> {
  const stop = new AbortController();
  const cancel = () => stop.abort();
  const entry: Running = { title, work: "", share: null, started: performance.now(), cancel };
  const others = () => getState().jobs.filter((other) => other.cancel !== cancel);
  setState({ jobs: [...others(), entry] });
  try {
    return await stream(
      name,
      { ...given, settings: getState().settings },
      stop.signal,
      (progress) =>
        setState(({ jobs }) => ({
          jobs: jobs.map((other) => (other.cancel === cancel ? { ...entry, ...progress } : other)),
        })),
    );
  } finally {
    setState({ jobs: others() });
  }
}

export interface Loaded<T> {
  /** The last that came, also while the next is on its way. */
  value?: T;
  error?: string;
  isLoading: boolean;
}

/** Calls `load` whenever `keys` change. Only the newest answer counts. */
export function useLoaded<T>(load: () => Promise<T> | undefined, keys: DependencyList): Loaded<T> {
  const [state, set] = useState<Loaded<T>>({ isLoading: true });
  useEffect(() => {
    let isCurrent = true;
    const loading = load();
    set((before) => (loading ? { value: before.value, isLoading: true } : { isLoading: false }));
    loading?.then(
      (value) => isCurrent && set({ value, isLoading: false }),
      (error) =>
        isCurrent &&
        set({ error: isCancelled(error) ? "Cancelled." : messageOf(error), isLoading: false }),
    );
    return () => {
      isCurrent = false;
    };
  }, keys);
  return state;
}
