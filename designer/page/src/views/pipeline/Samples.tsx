/** A few samples, each in a row, after every step that gives something to look at. */

import { useEffect, useRef } from "react";
import type { Pipeline, Step } from "../../data/pipelines";
import { shortType } from "../../graph/text";
import { showNodes } from "../../state/store";

export function Samples({
  pipeline: { steps, sources, outline },
  selected,
}: {
  pipeline: Pipeline;
  selected?: number;
}) {
  const hasPictures = steps.some(({ cells }) => cells.some((cell) => cell?.picture));
  const shown = steps.filter(
    ({ cells, node, value, role }) =>
      !hasPictures ||
      node === selected ||
      outline.outputs.includes(value) ||
      (role !== "mask" && cells.some((cell) => cell?.picture)),
  );
  const place = ({ cells }: Step) => (cells.some((cell) => cell?.picture) ? 0 : 1);
  shown.sort((a, b) => place(a) - place(b));
  const table = useRef<HTMLTableElement>(null);
  useEffect(() => {
    table.current
      ?.querySelector("th.chosen")
      ?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [selected]);
  return (
    <table ref={table} className="strip" aria-label="Samples">
      <thead>
        <tr>
          {shown.map(({ node, value, type, cells }) => (
            <th key={value} className={node === selected ? "chosen" : ""}>
              <button type="button" onClick={() => showNodes([node])}>
                <b>
                  {outline.outputs.includes(value) && hasPictures && !cells[0]?.picture
                    ? value
                    : outline.nodes[node].op}
                </b>
                <code>{shortType(type)}</code>
              </button>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {[...sources.entries()].map(([row, source]) => (
          <tr key={row} title={source}>
            {shown.map(({ node, value, cells }) => (
              <td key={value} className={node === selected ? "chosen" : ""}>
                {cells[row]?.picture ? (
                  <img
                    src={cells[row].picture}
                    alt={`Sample ${row + 1} after ${outline.nodes[node].op}`}
                    title={`${source}\n${cells[row].type}`}
                  />
                ) : cells[row] ? (
                  <code>{cells[row].text}</code>
                ) : (
                  <small>took another branch</small>
                )}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
