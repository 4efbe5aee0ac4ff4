import { useVirtualizer } from "@tanstack/react-virtual";
import {
  type HTMLAttributes,
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useId,
  useRef,
} from "react";

interface Props<T> {
  label: string;
  items: T[];
  height: number;
  /** The one that the keys act on, which is kept in sight; or -1. */
  current: number;
  isSelected?(item: T): boolean;
  pick(item: NoInfer<T>, isAdded: boolean): void;
  /** A double click, or Enter. */
  use?(item: NoInfer<T>): void;
  onKey?(event: KeyboardEvent): void;
  attributes?(item: T): HTMLAttributes<HTMLDivElement>;
  children(item: T): ReactNode;
}

/** Any number of rows, of which only those in sight exist. */
export function List<T>({ items, height, current, ...props }: Props<T>) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => height,
    overscan: 6,
  });
  useEffect(() => {
    if (current >= 0) rows.scrollToIndex(current);
  }, [current, rows]);

  function key(event: KeyboardEvent) {
    const moves: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: 12,
      PageUp: -12,
      Home: -1e9,
      End: 1e9,
    };
    const item = items[Math.min(Math.max(current + (moves[event.key] ?? 0), 0), items.length - 1)];
    if (item !== undefined && event.key in moves) props.pick(item, event.shiftKey);
    else if (event.key === "Enter" && current >= 0) props.use?.(item);
    else return props.onKey?.(event);
    event.preventDefault();
  }

  return (
    <div
      ref={scroller}
      className="list"
      role="listbox"
      tabIndex={0}
      aria-label={props.label}
      aria-multiselectable={!!props.isSelected}
      aria-activedescendant={current < 0 ? undefined : `${id}-${current}`}
      onKeyDown={key}
    >
      <div style={{ height: rows.getTotalSize() }}>
        {rows.getVirtualItems().map(({ index, start }) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and the keys
          <div
            key={index}
            id={`${id}-${index}`}
            role="option"
            aria-selected={props.isSelected?.(items[index]) ?? index === current}
            aria-posinset={index + 1}
            aria-setsize={items.length}
            style={{ top: start, height }}
            onClick={(event) =>
              props.pick(items[index], event.shiftKey || event.ctrlKey || event.metaKey)
            }
            onDoubleClick={() => props.use?.(items[index])}
            {...props.attributes?.(items[index])}
          >
            {props.children(items[index])}
          </div>
        ))}
      </div>
    </div>
  );
}
