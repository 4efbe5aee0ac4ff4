import { create } from "zustand";
import type { FileRef } from "../data/types";
import { job } from "./jobs";
import { setMode } from "./store";

export const useComparing = create(() => ({
  other: null as FileRef | null,
  tolerance: 1e-4,
  /** Counts up when the server has another comparison. */
  arrivals: 0,
}));

export async function compareWith(other: FileRef, tolerance = useComparing.getState().tolerance) {
  await job("Compare", "compare", { other, tolerance });
  useComparing.setState(({ arrivals }) => ({ other, tolerance, arrivals: arrivals + 1 }));
  setMode("Compare");
}
