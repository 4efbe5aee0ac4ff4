import { type ReactNode, useRef, useState } from "react";

const sizes = new Map<string, number>();

/** A panel at one side of the canvas, whose inner edge can be dragged. */
export function Pane(props: {
  side: "left" | "right" | "bottom";
  label: string;
  size: number;
  children: ReactNode;
}) {
  const { side, label } = props;
  const pane = useRef<HTMLElement>(null);
  const [, setDragged] = useState(0);
  const size = sizes.get(label) ?? props.size;
  function resize(wanted: number) {
    sizes.set(
      label,
      Math.min(Math.max(wanted, 44), (side === "bottom" ? innerHeight : innerWidth) * 0.75),
    );
    setDragged(wanted);
  }
  return (
    <aside
      ref={pane}
      className={`pane ${side}`}
      aria-label={label}
      style={side === "bottom" ? { height: size } : { width: size }}
    >
      <hr
        tabIndex={0}
        aria-label={`The size of ${label}`}
        aria-valuenow={size}
        onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
        onPointerMove={({ currentTarget, pointerId, clientX, clientY }) => {
          const box = pane.current?.getBoundingClientRect();
          if (!box || !currentTarget.hasPointerCapture(pointerId)) return;
          resize(
            { left: clientX - box.left, right: box.right - clientX, bottom: box.bottom - clientY }[
              side
            ],
          );
        }}
        onKeyDown={({ key }) => resize(size + ({ ArrowUp: 24, ArrowDown: -24 }[key] ?? 0))}
      />
      {props.children}
    </aside>
  );
}
