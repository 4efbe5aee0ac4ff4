import { Fragment, useEffect, useLayoutEffect } from "react";
import { report } from "./data/report";
import { takeDropped } from "./dialogs/filing";
import { onKey } from "./panels/commands";
import { Banners, Toasts } from "./panels/Notices";
import { TopBar } from "./panels/TopBar";
import { attempt, useStore } from "./state/store";
import { CompareView } from "./views/compare/CompareView";
import { EditView } from "./views/EditView";
import { InspectView } from "./views/inspect/InspectView";
import { WeightsView } from "./views/inspect/WeightsView";
import { PipelineView } from "./views/pipeline/PipelineView";
import { ProfileView } from "./views/profile/ProfileView";

const VIEWS = {
  Edit: EditView,
  Profile: ProfileView,
  Inspect: InspectView,
  Weights: WeightsView,
  Compare: CompareView,
  Pipeline: PipelineView,
};

function onDrag(event: DragEvent) {
  if (report || !event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  const files = [...event.dataTransfer.files];
  if (event.type === "drop" && files.length) attempt(() => takeDropped(files));
}

export function App() {
  const View = VIEWS[useStore((state) => state.mode)];
  const theme = useStore((state) => state.theme);
  const dialogs = useStore((state) => state.dialogs);
  const title = useStore(
    ({ status }) => `${status.unsaved ? "• " : ""}${status.name} – headrace Designer`,
  );
  useLayoutEffect(() => {
    [document.documentElement.dataset.theme, document.title] = [theme, title];
  }, [theme, title]);
  useEffect(() => {
    const ending = new AbortController();
    addEventListener("keydown", onKey, ending);
    for (const type of ["dragover", "drop"] as const) addEventListener(type, onDrag, ending);
    return () => ending.abort();
  }, []);
  return (
    <>
      <TopBar />
      <Banners />
      <View />
      <Toasts />
      {dialogs.map(({ key, content }) => (
        <Fragment key={key}>{content}</Fragment>
      ))}
    </>
  );
}
