/** From the names in a report to the nodes on the canvas. */

import type { Places } from "../data/types";
import { visit } from "../state/model";
import { getState, showNodes } from "../state/store";

const pathOf = (places: Places, name: string | null) =>
  name !== null && Object.hasOwn(places, name) ? places[name] : [];

/** The node of this graph that `name` is, or lies in. */
export function idIn(places: Places, name: string | null, scope: string): number | undefined {
  return pathOf(places, name).find(([where]) => where === scope)?.[1];
}

/** In the graph on show if they can be, and else in their own. */
export function showNamed(places: Places, names: (string | null)[]) {
  const ids = names.flatMap((name) => idIn(places, name, getState().graph.outline.scope) ?? []);
  const [scope, id] = pathOf(places, names[0])[0] ?? [];
  if (ids.length) showNodes(ids);
  else if (scope !== undefined) visit(scope, id);
}
