import { createRoot } from "react-dom/client";
import { App } from "./App";
import { start } from "./state/start";
import { messageOf } from "./state/store";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/panels.css";
import "./styles/views.css";

const page = document.getElementById("page") as HTMLElement;
const fail = (error: unknown) => {
  const text = `${messageOf(error)} Reload the page: no edit is lost.`;
  document.body.replaceChildren(
    Object.assign(document.createElement("p"), { className: "banner error", textContent: text }),
  );
};
start().then(() => createRoot(page, { onUncaughtError: fail }).render(<App />), fail);
