import { Ellipsis, Gauge, Play } from "lucide-react";
import { useMemo, useState } from "react";
import type { Marks } from "../../canvas/look";
import type { Run, Runs } from "../../data/profiles";
import { report } from "../../data/report";
import { ask, download } from "../../data/server";
import { pickFiles } from "../../dialogs/files";
import { askFor } from "../../dialogs/forms";
import { Details } from "../../panels/Details";
import { ModelCanvas } from "../../panels/ModelCanvas";
import { Workbench } from "../../panels/Workbench";
import { useLoaded } from "../../state/jobs";
import { loadProfile, runProfile, useProfiles } from "../../state/profiles";
import { configure, getState, useStore } from "../../state/store";
import { Bar, Button, Empty, Facts, Heading, Note, Section, Select, Tabs } from "../../ui/controls";
import { amount, bytes, duration, percent, stem } from "../../ui/format";
import { Menu } from "../../ui/Menu";
import { wholeNumber } from "../../ui/parse";
import { idIn, showNamed } from "../places";
import { Timeline } from "./Timeline";
import { ChangeTable, type Grouping, type Linked, RunTable } from "./tables";

function heatOf(run: Run | undefined, scope: string): Marks {
  if (!run) return {};
  const times = new Map<number, number>();
  let total = 0;
  for (const { name, time, percent } of run.profile.nodes) {
    const id = idIn(run.places, name, scope);
    if (id !== undefined) times.set(id, (times.get(id) ?? 0) + time.median);
    total = percent ? (time.median / percent) * 100 : total;
  }
  return { heat: { times, label: (ms) => percent(ms / total) } };
}

function setOptions() {
  const [{ options }, { settings, setup }] = [useProfiles.getState(), getState()];
  return askFor({
    title: "How to profile",
    intro: "The model runs on the input that is chosen under Inspect.",
    fields: [
      {
        name: "provider",
        label: "Provider",
        value: settings.provider,
        options: setup.providers.map((name) => [name, name]),
      },
      {
        name: "shapes",
        label: "Sizes of generated input",
        value: settings.shapes,
        placeholder: "batch=8",
      },
      { name: "warmup", label: "Warm-up runs", value: `${options.warmup}` },
      { name: "runs", label: "Timed runs", value: `${options.runs}` },
      {
        name: "optimise",
        label: "Let the runtime fuse nodes",
        kind: "tick",
        value: options.optimise ? "on" : "",
      },
    ],
    action: "Keep",
    submit({ provider, shapes, warmup, runs, optimise }) {
      const counts = {
        warmup: wholeNumber(warmup, "The warm-up"),
        runs: wholeNumber(runs, "The runs"),
      };
      useProfiles.setState({ options: { ...counts, optimise: !!optimise } });
      configure({ provider, shapes });
    },
  });
}

function Controls({ runs }: { runs?: Runs }) {
  const [first, second] = runs?.shown ?? [];
  const titles = (letter: string) =>
    runs?.titles.map((title, i): [string, string] => [`${i}`, `${letter}: #${i + 1}, ${title}`]) ??
    [];
  const save = (suffix: string) => async () =>
    download(
      await ask("save_profile", { index: first.index, suffix }),
      `${stem(first.profile.model)}-profile${suffix}`,
    );
  async function load() {
    for (const file of await pickFiles("Open a saved profile", [".json"])) await loadProfile(file);
  }
  return (
    <>
      {first && (
        <Select
          label="Run A"
          value={`${first.index}`}
          options={titles("A")}
          choose={(index) => useProfiles.setState({ first: +index })}
        />
      )}
      {runs && runs.titles.length > 1 && (
        <Select
          label="Run B"
          value={`${second?.index ?? ""}`}
          options={[["", "Compare with…"], ...titles("B")]}
          choose={(index) => useProfiles.setState({ second: index ? +index : null })}
        />
      )}
      <Button icon={Play} kind="primary" onClick={runProfile}>
        Run a profile
      </Button>
      <Menu
        icon={Ellipsis}
        label="More on profiles"
        items={[
          { text: "How to profile…", run: setOptions },
          { text: "Open a saved profile…", run: load },
          { text: "Download as JSON", run: save(".json"), disabled: !first },
          { text: "Download as CSV", run: save(".csv"), disabled: !first },
        ]}
      />
    </>
  );
}

function Overview({ runs: { shown, comparison } }: { runs: Runs }) {
  const speedup = comparison?.speedup ?? 1;
  return (
    <>
      <Heading kind="Profile">{shown[0].profile.model}</Heading>
      {comparison && (
        <Note tone={comparison.time.clear === false ? "plain" : "good"}>
          Run {speedup > 1 ? "B" : "A"} is {Math.max(speedup, 1 / speedup).toFixed(2)} times as fast
          {comparison.time.clear === false && ", which is within the noise"}.
        </Note>
      )}
      {[...shown.entries()].map(([place, { profile }]) => (
        <Section key={place} title={comparison ? `Run ${"AB"[place]}` : "Whole model"}>
          <Facts
            kind="tiles"
            rows={[
              ["a run", duration(profile.time.median)],
              ["FLOPs", profile.flops ? amount(profile.flops) : "–"],
              ["peak memory", profile.peak_bytes ? bytes(profile.peak_bytes) : "–"],
            ]}
          />
          <Facts
            rows={[
              [
                "Spread",
                profile.time.std === null
                  ? "not recorded"
                  : `± ${duration(profile.time.std)} in ${profile.runs} runs`,
              ],
              ["Weights", bytes(profile.weight_bytes)],
              ["Engine", profile.engine],
              ...Object.entries(profile.inputs).map(([name, type]): [string, string] => [
                `Input ${name}`,
                type,
              ]),
            ]}
          />
          {profile.notes.map((note) => (
            <Note key={note}>{note}</Note>
          ))}
        </Section>
      ))}
      {!comparison && (
        <Section title="Time by operator">
          <Facts
            rows={shown[0].profile.operators.slice(0, 14).map((total) => [
              total.name.replace(/^tensorrt\./, ""),
              <Bar key={total.name} share={total.percent / 100} tone="hot">
                {duration(total.ms)}
              </Bar>,
            ])}
          />
        </Section>
      )}
      {comparison?.notes.map((note) => (
        <Note key={note} tone="warning">
          {note}
        </Note>
      ))}
    </>
  );
}

function Cost({ run, isSelected }: { run: Run } & Pick<Linked, "isSelected">) {
  const nodes = run.profile.nodes.filter(({ name }) => isSelected(run, [name]));
  const sum = (value: (node: (typeof nodes)[number]) => number | null) =>
    nodes.reduce((total, node) => total + (value(node) ?? 0), 0);
  const kernel =
    nodes.length === 1
      ? run.profile.kernels.find(({ name }) => name === nodes[0].kernel)
      : undefined;
  return (
    <Section title="Cost">
      <Facts
        kind="tiles"
        rows={[
          ["time", duration(sum((node) => node.time.median))],
          ["share", percent(sum((node) => node.percent) / 100)],
          ["FLOPs", amount(sum((node) => node.flops))],
        ]}
      />
      {kernel && kernel.nodes.length > 1 && (
        <small>
          It runs with {kernel.nodes.length - 1} more in one {kernel.op} kernel of{" "}
          {duration(kernel.time.median)}.
        </small>
      )}
    </Section>
  );
}

export function ProfileView() {
  const { first, second, arrivals } = useProfiles();
  const revision = useStore((state) => state.status.revision);
  const scope = useStore((state) => state.graph.outline.scope);
  const selection = useStore((state) => state.selection);
  const { value: runs, error } = useLoaded(
    () => ask<Runs>("profiles", { first, second }),
    [first, second, arrivals, revision],
  );
  const run = runs?.shown[0];
  const marks = useMemo(() => heatOf(run, scope), [run, scope]);
  const groupings: Grouping[] = [
    "Nodes",
    ...(runs?.comparison ? [] : (["Kernels"] as const)),
    "Operators",
    ...(run?.profile.templates.length ? (["Templates"] as const) : []),
  ];
  const [wanted, setGrouping] = useState<Grouping>("Nodes");
  const grouping = groupings.includes(wanted) ? wanted : "Nodes";
  const linked: Linked = {
    isSelected: ({ places }, names) =>
      selection.nodes.size > 0 &&
      names.some((name) => selection.nodes.has(idIn(places, name, scope) ?? -1)),
    pick: ({ places }, names) => showNamed(places, names),
  };

  const content = (
    <>
      <header className="bar-of-dock">
        {run && <Tabs label="Totals" names={groupings} chosen={grouping} choose={setGrouping} />}
        <span className="spacer" />
        {!report && <Controls runs={runs} />}
      </header>
      {error && <Note tone="error">{error}</Note>}
      {runs && run && <Timeline runs={runs.shown} {...linked} />}
      {runs?.comparison ? (
        <ChangeTable runs={runs} grouping={grouping} {...linked} />
      ) : run ? (
        <RunTable run={run} grouping={grouping} {...linked} />
      ) : (
        <Empty icon={Gauge} title="Where does the time go?">
          A profile times every node, and colours the graph by it.
        </Empty>
      )}
    </>
  );
  const hasSelection = selection.nodes.size > 0 || selection.value !== null;
  return (
    <Workbench
      dock={{ label: "Profile", size: 330, content }}
      details={
        runs && run && !hasSelection ? (
          <Overview runs={runs} />
        ) : (
          <Details>{run && <Cost run={run} isSelected={linked.isSelected} />}</Details>
        )
      }
    >
      <ModelCanvas marks={marks} />
    </Workbench>
  );
}
