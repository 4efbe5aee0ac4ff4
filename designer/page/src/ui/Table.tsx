import { ArrowDown, ArrowUp } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { List } from "./List";

export interface Column<T> {
  title: string;
  /** What it is sorted by, and what it shows unless it has a `cell`. */
  value(row: T): number | string | null;
  cell?(row: T): ReactNode;
  /** In pixels. Columns with none are text, and share what is left. */
  width?: number;
  /** A path, of which the end is kept where it does not fit. */
  isName?: boolean;
}

interface Props<T> {
  label: string;
  rows: T[];
  columns: Column<T>[];
  /** The title of the column that it is first sorted by, from the largest down. */
  sortedBy?: string;
  isSelected?(row: T): boolean;
  pick?(row: T): void;
}

/** NaN is neither above nor below any number, and would leave the other rows out of order too. */
const sortKey = (value: number | string | null) =>
  Number.isNaN(value) ? Number.POSITIVE_INFINITY : (value ?? Number.NEGATIVE_INFINITY);

export function Table<T>({ label, rows, columns, sortedBy, isSelected, pick }: Props<T>) {
  const [order, setOrder] = useState({ title: sortedBy, isFalling: true });
  const [picked, setPicked] = useState<T>();
  const sorted = useMemo(() => {
    const column = columns.find(({ title }) => title === order.title);
    if (!column) return rows;
    const keyed = rows.map((row) => ({ row, key: sortKey(column.value(row)) }));
    keyed.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0) * (order.isFalling ? -1 : 1));
    return keyed.map(({ row }) => row);
  }, [rows, order]);
  const isPicked = picked !== undefined && (isSelected?.(picked) ?? true);
  const style = {
    gridTemplateColumns: columns
      .map(({ width, isName }) => (width ? `${width}px` : `minmax(90px, ${isName ? 2 : 1}fr)`))
      .join(" "),
  };
  const Arrow = order.isFalling ? ArrowDown : ArrowUp;

  return (
    <div className="table">
      <div className="cells titles" style={style}>
        {columns.map(({ title, width }) => (
          <button
            key={title}
            type="button"
            className={width ? "number" : ""}
            aria-label={`Sort by ${title}`}
            onClick={() =>
              setOrder({ title, isFalling: order.title === title ? !order.isFalling : !!width })
            }
          >
            {title}
            {order.title === title && <Arrow className="small" />}
          </button>
        ))}
      </div>
      <List
        label={label}
        items={sorted}
        height={27}
        current={isPicked ? sorted.indexOf(picked) : isSelected ? sorted.findIndex(isSelected) : -1}
        isSelected={isSelected}
        pick={(row) => [setPicked(row), pick?.(row)]}
      >
        {(row) => (
          <div className="cells" style={style}>
            {columns.map(({ title, width, value, cell, isName }) => (
              <span
                key={title}
                className={width ? "number" : isName ? "name" : ""}
                title={width ? undefined : `${value(row) ?? ""}`}
              >
                {cell ? cell(row) : <bdi>{value(row)}</bdi>}
              </span>
            ))}
          </div>
        )}
      </List>
    </div>
  );
}
