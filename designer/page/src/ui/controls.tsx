import type { LucideIcon } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import { attempt, messageOf } from "../state/store";

type Action = () => unknown;

/** A failure of what it starts is shown. */
const guarded = (action: Action) => () => attempt(async () => action());

export function Button(props: {
  icon?: LucideIcon;
  kind?: "primary" | "quiet";
  disabled?: boolean;
  onClick: Action;
  children: ReactNode;
}) {
  return (
    <button
      type="button"
      className={`button ${props.kind ?? ""}`}
      disabled={props.disabled}
      onClick={guarded(props.onClick)}
    >
      {props.icon && <props.icon />}
      {props.children}
    </button>
  );
}

export function IconButton(props: {
  icon: LucideIcon;
  label: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick: Action;
}) {
  return (
    <button
      type="button"
      className="button quiet icon"
      title={props.label}
      aria-label={props.label}
      aria-pressed={props.pressed}
      disabled={props.disabled}
      onClick={guarded(props.onClick)}
    >
      <props.icon />
    </button>
  );
}

export function Link({ onClick, children }: { onClick: Action; children: ReactNode }) {
  return (
    <button type="button" className="link" onClick={guarded(onClick)}>
      {children}
    </button>
  );
}

export function Tabs<T extends string>(props: {
  label: string;
  names: readonly T[];
  chosen: T;
  choose(name: NoInfer<T>): void;
}) {
  return (
    <div className="tabs" role="tablist" aria-label={props.label}>
      {props.names.map((name) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === props.chosen}
          onClick={() => props.choose(name)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}

export function Select(props: {
  label: string;
  value: string;
  options: [string, string][];
  choose(value: string): void;
}) {
  return (
    <select
      aria-label={props.label}
      title={props.label}
      value={props.value}
      onChange={({ target }) => props.choose(target.value)}
    >
      {props.options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

interface FieldProps {
  label: string;
  value: string;
  /** Left out, it can only be read. */
  commit?(text: string): unknown;
  placeholder?: string;
  hint?: string;
  isRequired?: boolean;
  /** Asked for as the user types. */
  suggest?(text: string): string[];
  after?: ReactNode;
}

/** Takes effect on Enter, or on leaving it. A refusal is shown beneath, and the text stays. */
export function Field({ label, value, commit, suggest, ...rest }: FieldProps) {
  const id = useId();
  const [typed, setTyped] = useState<string | null>(null);
  const [refusal, setRefusal] = useState<{ of: string; text: string } | null>(null);
  const [isSending, setSending] = useState(false);
  const reset = () => [setTyped(null), setRefusal(null)];
  async function finish() {
    if (typed === null || isSending) return;
    setSending(true);
    try {
      if (typed !== value) await commit?.(typed);
      reset();
    } catch (error) {
      setRefusal({ of: typed, text: messageOf(error) });
    }
    setSending(false);
  }
  const [hasFocus, setFocus] = useState(false);
  return (
    <div className="field" title={rest.hint}>
      <label htmlFor={id} className={rest.isRequired && !value ? "lacking" : ""}>
        {label}
      </label>
      <input
        id={id}
        value={typed ?? value}
        readOnly={!commit}
        placeholder={rest.placeholder}
        aria-invalid={refusal !== null}
        list={suggest && `${id}-list`}
        spellCheck={false}
        autoComplete="off"
        onChange={({ target }) => setTyped(target.value)}
        onFocus={() => setFocus(true)}
        onBlur={() => [setFocus(false), typed !== refusal?.of && finish()]}
        onKeyDown={({ key }) => (key === "Enter" ? finish() : key === "Escape" && reset())}
      />
      {rest.after}
      <datalist id={`${id}-list`}>
        {hasFocus && suggest?.(typed ?? "").map((text) => <option key={text} value={text} />)}
      </datalist>
      {refusal && <Note tone="error">{refusal.text}</Note>}
    </div>
  );
}

export function Note({
  tone = "plain",
  children,
}: {
  tone?: "plain" | "error" | "warning" | "good";
  children: ReactNode;
}) {
  return (
    <p className={`note ${tone}`} role={tone === "error" ? "alert" : undefined}>
      {children}
    </p>
  );
}

export function Section(props: { title: string; action?: ReactNode; children?: ReactNode }) {
  return (
    <section className="section" aria-label={props.title}>
      <header>
        <h3>{props.title}</h3>
        {props.action}
      </header>
      {props.children}
    </section>
  );
}

export function Heading({
  kind,
  children,
  action,
}: {
  kind: string;
  children: ReactNode;
  action?: ReactNode;
}) {
  return (
    <header className="heading">
      <div>
        <small>{kind}</small>
        <h2>{children}</h2>
      </div>
      {action}
    </header>
  );
}

export function Facts({ rows, kind = "" }: { rows: [string, ReactNode][]; kind?: "" | "tiles" }) {
  return (
    <dl className={`facts ${kind}`}>
      {rows.map(([name, value]) => (
        <div key={name}>
          <dt title={name}>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Bar({
  share,
  tone = "",
  children,
}: {
  share: number;
  tone?: string;
  children: ReactNode;
}) {
  return (
    <span className={`bar ${tone}`}>
      <i style={{ width: `${Math.min(Math.max(share, 0), 1) * 100}%` }} />
      <span>{children}</span>
    </span>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children}
    </div>
  );
}
