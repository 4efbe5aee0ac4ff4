/** Fills the store, and keeps the user's choices over a reload. */

import { report } from "../data/report";
import { ask } from "../data/server";
import type { GraphReply, Setup } from "../data/types";
import { cssFont } from "../graph/text";
import { poll, receive } from "./model";
import { type Mode, type Settings, setState, type Theme, useStore } from "./store";

/** Browsers may forbid storage, above all to a file. */
function stored<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

export async function start() {
  const [setup, reply] = await Promise.all([
    ask<Setup>("setup"),
    ask<GraphReply>("graph", { scope: "" }),
    ...(["title", "code"] as const).map((font) => document.fonts.load(cssFont(font))),
  ]);
  const { files, labels } = setup.inputs;
  const settings: Settings = {
    source: files.length ? "files" : setup.pipeline ? "pipeline" : "generated",
    files,
    labels,
    shapes: "",
    mean: "",
    std: "",
    bgr: false,
    batch: 0,
    provider: setup.providers[0],
    changes: {},
  };
  const views: [boolean, Mode][] = [
    [setup.compared, "Compare"],
    [setup.profiles > 0, "Profile"],
    [setup.startsOnPipeline, "Pipeline"],
  ];
  const mode = views.find(([isDue]) => isDue)?.[1] ?? "Edit";
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (stored(() => localStorage.getItem("theme")) ?? preferred) as Theme;
  // The address holds the token, so another start of the server has choices of its own.
  const kept = stored(() => JSON.parse(sessionStorage.getItem(location.href) ?? "{}"));
  setState({ setup, settings, mode, theme, ...(report ? {} : kept) });
  receive(reply);

  useStore.subscribe(({ mode, settings, theme }, before) => {
    if (theme !== before.theme) stored(() => localStorage.setItem("theme", theme));
    if (mode === before.mode && settings === before.settings) return;
    stored(() => sessionStorage.setItem(location.href, JSON.stringify({ mode, settings })));
  });
  if (!report) setTimeout(poll, 1500);
}
