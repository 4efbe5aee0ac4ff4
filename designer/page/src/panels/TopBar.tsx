import { ChevronsRight, Moon, Redo2, Sun, Undo2 } from "lucide-react";
import { report } from "../data/report";
import * as filing from "../dialogs/filing";
import { toolItems } from "../dialogs/tools";
import { move } from "../state/model";
import { type Mode, setMode, setState, useStore } from "../state/store";
import { Button, IconButton, Tabs } from "../ui/controls";
import { Menu } from "../ui/Menu";
import { editItems } from "./commands";

function modes(): Mode[] {
  if (!report) return ["Edit", "Profile", "Inspect", "Weights", "Compare", "Pipeline"];
  const extra: Mode[] = report.runs.shown.length ? ["Profile"] : [];
  return ["Edit", ...extra, ...(report.comparison ? (["Compare"] as const) : [])];
}

/** A report cannot be edited. */
const titleOf = (mode: Mode) => (report && mode === "Edit" ? "Model" : mode);

export function TopBar() {
  const status = useStore((state) => state.status);
  const mode = useStore((state) => state.mode);
  const theme = useStore((state) => state.theme);
  const selection = useStore((state) => state.selection);
  const other = theme === "dark" ? "light" : "dark";
  return (
    <header className="top">
      <div>
        <span className="logo">
          <ChevronsRight />
        </span>
        {!report && (
          <>
            <Menu
              label="File"
              items={[
                { text: "New", run: () => filing.open(null) },
                { text: "Open…", keys: "Ctrl O", run: filing.pickModel },
                { text: "Save", keys: "Ctrl S", run: filing.save, isApart: true },
                { text: "Save as…", run: filing.saveAs },
                { text: "Discard changes…", run: filing.revert, disabled: !status.unsaved },
                { text: "Download a report", run: filing.saveReport, isApart: true },
                { text: "Download the edits as Python", run: filing.saveScript },
              ]}
            />
            <Menu label="Selection" items={editItems(mode, selection)} />
            <Menu label="Tools" items={toolItems()} />
          </>
        )}
        <h1 title={status.path ?? undefined}>{status.name}</h1>
        {status.unsaved && <span className="chip warning">unsaved</span>}
      </div>
      <Tabs
        label="Views"
        names={modes().map(titleOf)}
        chosen={titleOf(mode)}
        choose={(name) => setMode(name === "Model" ? "Edit" : name)}
      />
      <div>
        {!report && (
          <>
            <IconButton
              icon={Undo2}
              label={`Undo${status.undo ? `: ${status.undo}` : ""}`}
              disabled={!status.undo}
              onClick={() => move(-1)}
            />
            <IconButton
              icon={Redo2}
              label={`Redo${status.redo ? `: ${status.redo}` : ""}`}
              disabled={!status.redo}
              onClick={() => move(1)}
            />
          </>
        )}
        <IconButton
          icon={theme === "dark" ? Sun : Moon}
          label={`Use the ${other} theme`}
          onClick={() => setState({ theme: other })}
        />
        {!report && (
          <Button kind={status.unsaved ? "primary" : undefined} onClick={filing.save}>
            Save
          </Button>
        )}
      </div>
    </header>
  );
}
