import { create } from "zustand";
import { ask } from "../data/server";
import type { FileRef } from "../data/types";
import { job } from "./jobs";
import { setMode } from "./store";

/** The runs on show, by their numbers. With no `first`, it is the latest. */
export const useProfiles = create(() => ({
  first: null as number | null,
  second: null as number | null,
  options: { warmup: 3, runs: 20, optimise: true },
  /** Counts up when the server has another run. */
  arrivals: 0,
}));

export function showLatestRun() {
  useProfiles.setState(({ arrivals }) => ({ first: null, second: null, arrivals: arrivals + 1 }));
  setMode("Profile");
}

export async function runProfile() {
  await job("Profile", "profile", { options: useProfiles.getState().options });
  showLatestRun();
}

export async function loadProfile(file: FileRef) {
  await ask("load_profile", { file });
  showLatestRun();
}
