/** What can be done to the selection, from the menu and by keys. */

import { report } from "../data/report";
import { extractSelection, pickModel, save } from "../dialogs/filing";
import { move } from "../state/model";
import { attempt, getState, type Mode, NOTHING, type Selection, select } from "../state/store";
import type { Item } from "../ui/Menu";
import { copySelection, cutSelection, makeTemplate, paste, removeSelection } from "./editing";

export function editItems(mode: Mode, { nodes, value }: Selection): Item[] {
  const isLocked = mode !== "Edit" || !!report;
  const hasNoNodes = !nodes.size || mode === "Pipeline" || !!report;
  const selectAll = () => select({ nodes: new Set(getState().graph.byId.keys()), value: null });
  return [
    { text: "Select all", keys: "Ctrl A", run: selectAll, disabled: mode === "Pipeline" },
    {
      text: "Cut",
      keys: "Ctrl X",
      run: cutSelection,
      disabled: isLocked || hasNoNodes,
      isApart: true,
    },
    { text: "Copy", keys: "Ctrl C", run: () => copySelection(), disabled: hasNoNodes },
    { text: "Paste", keys: "Ctrl V", run: paste, disabled: isLocked },
    {
      text: "Delete",
      keys: "Delete",
      run: () => removeSelection(true),
      disabled: isLocked || (hasNoNodes && value === null),
    },
    {
      text: "Delete, leaving a gap",
      keys: "Shift Delete",
      run: () => removeSelection(false),
      disabled: isLocked || hasNoNodes,
    },
    {
      text: "Make a template…",
      keys: "Ctrl G",
      run: makeTemplate,
      disabled: isLocked || hasNoNodes,
      isApart: true,
    },
    { text: "Extract to a file…", run: extractSelection, disabled: hasNoNodes },
  ];
}

function keysOf({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent): string {
  const name = key === "Backspace" ? "Delete" : key.length === 1 ? key.toUpperCase() : key;
  return `${ctrlKey || metaKey ? "Ctrl " : ""}${shiftKey ? "Shift " : ""}${name}`;
}

export function onKey(event: KeyboardEvent) {
  const { mode, selection, dialogs } = getState();
  const [keys, target] = [keysOf(event), event.target as HTMLElement];
  const search = () => document.querySelector<HTMLElement>("input[type=search]")?.focus();
  const anywhere: Record<string, () => unknown> = {
    "Ctrl F": search,
    // Leaving a field first lets its text take effect.
    ...(report ? {} : { "Ctrl S": () => [target.blur(), save()][1], "Ctrl O": pickModel }),
  };
  const outsideFields: typeof anywhere = {
    "/": search,
    "Shift /": search, // as on German and French keyboards
    Escape: () => select(NOTHING),
    ...(report
      ? {}
      : { "Ctrl Z": () => move(-1), "Ctrl Shift Z": () => move(1), "Ctrl Y": () => move(1) }),
  };
  const isTyping = target.matches("input, textarea, select, [role=menu] *");
  const isCopyingText = keys === "Ctrl C" && !!getSelection()?.toString();
  const item = editItems(mode, selection).find((one) => one.keys === keys && !one.disabled);
  const run =
    anywhere[keys] ?? (isTyping || isCopyingText ? undefined : (outsideFields[keys] ?? item?.run));
  if (!run || dialogs.length) return;
  event.preventDefault();
  attempt(async () => run());
}
