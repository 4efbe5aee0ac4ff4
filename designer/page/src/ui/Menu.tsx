import { ChevronDown, type LucideIcon } from "lucide-react";
import { type KeyboardEvent, useId, useRef } from "react";
import { attempt } from "../state/store";

export interface Item {
  text: string;
  run(): unknown;
  keys?: string;
  disabled?: boolean;
  /** A line is drawn above it. */
  isApart?: boolean;
}

/** With an icon, the label is not shown. */
export function Menu({
  label,
  icon: Icon,
  items,
}: {
  label: string;
  icon?: LucideIcon;
  items: Item[];
}) {
  const id = useId();
  const list = useRef<HTMLDivElement>(null);
  const enabled = () => [...(list.current?.querySelectorAll<HTMLElement>("button:enabled") ?? [])];

  function step(event: KeyboardEvent) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const buttons = enabled();
    if (by)
      buttons.at((buttons.indexOf(event.target as HTMLElement) + by) % buttons.length)?.focus();
  }

  return (
    <>
      <button
        type="button"
        className={`button quiet ${Icon ? "icon" : ""}`}
        aria-label={label}
        title={Icon && label}
        aria-haspopup="menu"
        popoverTarget={id}
        onClick={({ currentTarget }) => {
          const { left, bottom } = currentTarget.getBoundingClientRect();
          const place = { left: `${Math.min(left, innerWidth - 260)}px`, top: `${bottom + 4}px` };
          Object.assign(list.current?.style ?? {}, place);
        }}
      >
        {Icon ? <Icon /> : label}
        {!Icon && <ChevronDown className="small" />}
      </button>
      <div
        ref={list}
        id={id}
        popover="auto"
        className="menu"
        role="menu"
        onKeyDown={step}
        onToggle={() => enabled()[0]?.focus()}
      >
        {items.map((item) => (
          <button
            key={item.text}
            type="button"
            role="menuitem"
            className={item.isApart ? "apart" : ""}
            disabled={item.disabled}
            onClick={() => [list.current?.hidePopover(), attempt(async () => item.run())]}
          >
            {item.text}
            {item.keys && <kbd aria-hidden>{item.keys}</kbd>}
          </button>
        ))}
      </div>
    </>
  );
}
