/** Puts a signal into a tensor, and shows what moves. */

import { create } from "zustand";
import type { Difference, Guess } from "../../data/types";
import { type Answers, askFor } from "../../dialogs/forms";
import { job } from "../../state/jobs";
import { getState, setMode } from "../../state/store";
import { optionalNumber, wholeNumber, words } from "../../ui/parse";

export interface Injection {
  name: string;
  tensors: Difference[];
  outputs: Difference[];
  classes_after: Guess[][];
}

export const useInjection = create(() => ({ injection: null as Injection | null }));

function optionsOf({ noise, constant, scale, channels }: Answers) {
  const signal = {
    constant: optionalNumber(constant, "The constant"),
    scale: optionalNumber(scale, "The factor"),
    noise: optionalNumber(noise, "The noise"),
  };
  if (Object.values(signal).every((part) => part === null))
    throw new Error("Fill in at least one signal.");
  const listed = words(channels);
  return {
    ...signal,
    channels: listed.length ? listed.map((word) => wholeNumber(word, "A channel")) : null,
  };
}

export async function inject(value: { name: string }) {
  const answers = await askFor({
    title: "Inject a signal",
    intro: `The model runs once more with ${value.name} changed. The model itself stays as it is.`,
    fields: [
      { name: "constant", label: "Replace by", placeholder: "0" },
      { name: "scale", label: "Multiply by", placeholder: "2" },
      { name: "noise", label: "Add noise of deviation", placeholder: "0.1" },
      { name: "channels", label: "Only in the channels", placeholder: "all" },
    ],
    action: "Inject",
    submit: optionsOf,
  });
  if (!answers) return;
  const before = getState();
  const found = await job<Injection>("Inject a signal", "inject", {
    value,
    options: optionsOf(answers),
  });
  const { status, settings } = getState();
  // It would be shown beside the results of another model or input.
  if (status.revision !== before.status.revision || settings !== before.settings) return;
  setMode("Inspect");
  useInjection.setState({ injection: { ...found, name: value.name } });
}
