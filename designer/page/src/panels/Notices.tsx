/** What the page says unasked: about the file, about running jobs, and about the last action. */

import { X } from "lucide-react";
import { useEffect, useReducer } from "react";
import { Unreachable } from "../data/server";
import { revert, saveAs } from "../dialogs/filing";
import { type Running, setState, useStore } from "../state/store";
import { Button, IconButton, Link } from "../ui/controls";

const QUIET = 300; // milliseconds within which a job is not worth showing

export function Banners() {
  const { notice, changedOnDisk, name, unsaved } = useStore((state) => state.status);
  if (useStore((state) => state.isOffline)) {
    return (
      <div className="banner error" role="alert">
        {new Unreachable().message}
      </div>
    );
  }
  if (changedOnDisk) {
    return (
      <div className="banner warning" role="alert">
        {notice} {name} has changed on disk. <Link onClick={revert}>Load it from disk</Link> or{" "}
        <Link onClick={saveAs}>save yours under another name</Link>.
      </div>
    );
  }
  if (!notice) return null;
  return (
    <output className="banner">
      {notice} {unsaved && <Link onClick={revert}>Discard it</Link>}
    </output>
  );
}

function Job({ title, work, share, started, cancel }: Running) {
  const [, tick] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const timer = setInterval(tick, QUIET);
    return () => clearInterval(timer);
  }, []);
  const elapsed = performance.now() - started;
  if (elapsed < QUIET) return null;
  return (
    <section className="toast job" aria-label={title}>
      <div>
        <strong>{title}</strong>
        <small>
          {work || "Working"}, {Math.round(elapsed / 1000)} s
        </small>
        <progress aria-label={work || title} value={share ?? undefined} />
      </div>
      <Button onClick={cancel}>Cancel</Button>
    </section>
  );
}

export function Toasts() {
  const jobs = useStore((state) => state.jobs);
  const message = useStore((state) => state.message);
  useEffect(() => {
    if (!message || message.isError) return;
    const timer = setTimeout(() => setState({ message: null }), 4000);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div className="toasts">
      {jobs.map((job) => (
        <Job key={job.started + job.title} {...job} />
      ))}
      {message && (
        <div
          className={`toast ${message.isError ? "error" : ""}`}
          role={message.isError ? "alert" : "status"}
        >
          <div>{message.text}</div>
          <IconButton icon={X} label="Dismiss" onClick={() => setState({ message: null })} />
        </div>
      )}
    </div>
  );
}
