/** Keeps the page's graph in step with the server's model. */

import { ask, Refusal } from "../data/server";
import type { GraphReply, Status, Summary } from "../data/types";
import { Graph } from "../graph/graph";
import { attempt, type Crumb, getState, NOTHING, setState, showNodes, showValue } from "./store";

export type Edit = { do: string } & Record<string, unknown>;

let queue: Promise<unknown> = Promise.resolve();

/** One at a time, each with the revision that the one before it left. */
export function inTurn<T>(
  work: (at: { revision: string; scope: string }) => Promise<T>,
): Promise<T> {
  const done = queue.then(async () => {
    const { status, graph } = getState();
    try {
      return await work({ revision: status.revision, scope: graph.outline.scope });
    } catch (error) {
      if (error instanceof Refusal && error.conflict === "revision") {
        receive(await ask("graph", { scope: graph.outline.scope }));
      }
      throw error;
    }
  });
  // Programs that drive the page wait for this.
  const { dataset } = document.getElementById("page") as HTMLElement;
  const finish = () => {
    dataset.idle = `${queue === last}`;
  };
  const last: Promise<void> = done.then(finish, finish);
  [queue, dataset.idle] = [last, "false"];
  return done;
}

export function receive({ state: status, outline, changes }: GraphReply, trail = getState().trail) {
  const before = getState();
  const graph = outline ? Graph.of(outline) : changes ? before.graph.with(changes) : before.graph;
  const isSame =
    status.lineage === before.status?.lineage && graph.outline.scope === before.graph.outline.scope;
  setState({ status, graph, trail: graph.outline.scope ? trail : [] });
  if (before.mode !== "Pipeline") {
    const { nodes, value } = isSame ? before.selection : NOTHING;
    const kept = new Set([...nodes].filter((id) => graph.byId.has(id)));
    setState({
      selection: { nodes: kept, value: value !== null && graph.has(value) ? value : null },
    });
  }
  if (status.lineage !== before.status?.lineage) setState({ summary: null });
  if (status.revision !== before.status?.revision) attempt(check);
}

let isChecking = false;

/** A large model takes a while, so edits in quick succession share one check. */
async function check() {
  if (isChecking) return;
  isChecking = true;
  try {
    for (let checked = ""; checked !== getState().status.revision; ) {
      // The drawing goes first.
      await new Promise((resolve) =>
        setTimeout(resolve, Math.min(getState().graph.nodes.length / 8, 800)),
      );
      checked = getState().status.revision;
      const summary = await ask<Summary>("summary");
      if (checked === getState().status.revision) setState({ summary });
    }
  } finally {
    isChecking = false;
  }
}

/** As one step. The nodes that it makes are selected. */
export function edit(title: string, ...edits: Edit[]): Promise<void> {
  return inTurn(async (at) => {
    const known = getState().graph.byId;
    const reply = await ask<GraphReply>("edit", { ...at, title, edits });
    const made = [...new Set(reply.made)].filter((id) => !known.has(id));
    receive(reply);
    if (made.length) showNodes(made);
  });
}

export const move = (by: number) => inTurn(async (at) => receive(await ask("move", { ...at, by })));

export const reload = () => inTurn(async ({ scope }) => receive(await ask("graph", { scope })));

export function goTo(trail: Crumb[]): Promise<void> {
  const scope = trail.at(-1)?.scope ?? "";
  return inTurn(async () => receive(await ask("graph", { scope }), trail));
}

export function enter(id: number, which = 0) {
  const { graph, trail } = getState();
  const [title, scope] = graph.byId.get(id)?.inner?.[which] ?? [];
  if (scope !== undefined)
    attempt(() => goTo([...trail, { title: title ?? scope, scope, via: id }]));
}

/** Shows a node or a value, in whichever graph it lies. */
export async function visit(scope: string, id?: number | null, value?: string | null) {
  if (scope !== getState().graph.outline.scope) {
    await attempt(() => goTo(scope ? [{ title: scope, scope }] : []));
  }
  if (typeof id === "number") showNodes([id]);
  else if (value) showValue(value);
}

/** Notices other tabs, a changed file, and a server that has gone. */
export async function poll() {
  await attempt(() =>
    inTurn(async ({ revision, scope }) => {
      const status = await ask<Status>("status");
      setState({ isOffline: false });
      if (status.revision !== revision) receive(await ask("graph", { scope }));
      else if (JSON.stringify(status) !== JSON.stringify(getState().status)) setState({ status });
    }),
  );
  setTimeout(poll, 1500);
}
