/** Dialogs that ask a question. */

import { type ReactNode, useId, useState } from "react";
import { Refusal } from "../data/server";
import { Dialog, show } from "./Dialog";

export interface Question {
  name: string;
  label: string;
  /** A box to tick answers "on" or "". */
  kind?: "tick" | "lines";
  value?: string;
  placeholder?: string;
  hint?: string;
  options?: [string, string][];
}

export type Answers = Record<string, string>;

interface Form {
  title: string;
  intro?: ReactNode;
  fields: Question[];
  action: string;
  /** The dialog stays until this has succeeded. */
  submit?(answers: Answers): unknown;
}

export function askFor(form: Form): Promise<Answers | undefined> {
  return show<Answers>((close) => <Questions {...form} close={close} />);
}

function Questions({
  title,
  intro,
  fields,
  action,
  submit,
  close,
}: Form & { close(answers?: Answers): void }) {
  const id = useId();
  const [answers, setAnswers] = useState<Answers>(() =>
    Object.fromEntries(
      fields.map((field) => [field.name, field.value ?? field.options?.[0]?.[0] ?? ""]),
    ),
  );
  async function send() {
    await submit?.(answers);
    close(answers);
  }
  function control({ name, kind, placeholder, options }: Question) {
    const set = (value: string) => setAnswers({ ...answers, [name]: value });
    const onChange = (event: { target: { value: string } }) => set(event.target.value);
    const common = {
      id: id + name,
      value: answers[name],
      onChange,
      placeholder,
      spellCheck: false,
    };
    if (kind === "tick") {
      return (
        <input
          id={id + name}
          type="checkbox"
          checked={!!answers[name]}
          onChange={({ target }) => set(target.checked ? "on" : "")}
        />
      );
    }
    if (!options)
      return kind === "lines" ? (
        <textarea rows={3} {...common} />
      ) : (
        <input autoComplete="off" {...common} />
      );
    return (
      <select {...common}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    );
  }
  return (
    <Dialog title={title} action={action} submit={send} dismiss={close}>
      {intro && <p>{intro}</p>}
      {fields.map((field) => (
        <div key={field.name} className={`question ${field.kind ?? ""}`}>
          <label htmlFor={id + field.name}>{field.label}</label>
          {control(field)}
          {field.hint && <small>{field.hint}</small>}
        </div>
      ))}
    </Dialog>
  );
}

export async function confirm(title: string, intro: string, action: string): Promise<boolean> {
  return (await askFor({ title, intro, action, fields: [] })) !== undefined;
}

/** Each option is a name and a remark. Gives the chosen one's place. */
export function choose(title: string, options: [string, string][]): Promise<number | undefined> {
  return show<number>((close) => (
    <Dialog title={title} dismiss={close}>
      <div className="choices">
        {[...options.entries()].map(([place, [name, remark]]) => (
          <button key={place} type="button" onClick={() => close(place)}>
            <strong>{name}</strong> <span>{remark}</span>
          </button>
        ))}
      </div>
    </Dialog>
  ));
}

/** Calls `write` again if a file is in the way and the user gives it up. */
export async function withConsent<T>(write: (seen: string) => Promise<T>, seen = ""): Promise<T> {
  try {
    return await write(seen);
  } catch (error) {
    if (!(error instanceof Refusal && error.conflict === "file")) throw error;
    const intro = `${error.message} If you replace it, what it holds now is lost.`;
    if (await confirm("Replace the file?", intro, "Replace")) return withConsent(write, error.seen);
    throw new DOMException("Not replaced", "AbortError");
  }
}
