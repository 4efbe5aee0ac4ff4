import { create } from "zustand";
import type { FileRef } from "../data/types";
import { job } from "./jobs";
import { setMode } from "./store";

export const useComparing = create(() => ({
  tolerance: 1e-4,
  /** Counts up when the server has another comparison. */
  arrivals: 0,
}));

/** Without `other`, with the same model as last time. */
export async function compareWith(
  other: FileRef | null,
  tolerance = useComparing.getState().tolerance,
) {
  await job("Compare", "compare", { other, tolerance });
  useComparing.setState(({ arrivals }) => ({ tolerance, arrivals: arrivals + 1 }));
  setMode("Compare");
}
