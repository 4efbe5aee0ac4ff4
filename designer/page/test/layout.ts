/** Properties of the drawing, on seeded random graphs with scopes, shared values and faults. */

import assert from "node:assert/strict";
import { test } from "node:test";
import type { NodeRow, Outline } from "../src/data/types";
import { Graph, reads } from "../src/graph/graph";
import { type Blocks, plan, problemOf } from "../src/graph/plan";
import { type Area, labelArea, overlap, Scene, stubArea } from "../src/graph/scene";
import { solve } from "../src/layout/nested";

function dice(seed: number) {
  let state = seed * 7919 + 1;
  return (sides: number) => {
    state = (state * 48271) % 2147483647;
    return state % sides;
  };
}

function randomOutline(seed: number): Outline {
  const roll = dice(seed);
  const values = ["x", "mask"];
  const nodes: NodeRow[] = [];
  const path: string[] = [];
  for (let id = 0, count = 5 + roll(120); id < count; id++) {
    if (!roll(4)) path.length = roll(path.length + 1);
    if (!roll(3) && path.length < 4) path.push(`scope${"long".repeat(roll(4))}${id}`);
    const recent = () => values[Math.max(values.length - 1 - roll(roll(6) ? 3 : 40), 0)];
    const odd = ["mask", "mask", "mask", "weight", "missing", `v${id + roll(3)}.0`];
    const inputs = Array.from({ length: roll(4) }, () => (roll(5) ? recent() : odd[roll(6)]));
    const outputs = Array.from({ length: roll(5) ? 1 : roll(4) }, (_, i) => `v${id}.${i}`);
    const op = ["Add", "Conv", "LayerNormalization"][roll(3)];
    nodes.push({ id, rank: id, name: `/${[...path, op].join("/")}`, op, inputs, outputs });
    values.push(...outputs);
  }
  const types = Object.fromEntries(
    values.map((value) => [value, `float32[${"640,".repeat(roll(5))}1]`]),
  );
  const outputs = [values[values.length - 1], values[roll(values.length)]];
  return {
    scope: "",
    name: "",
    inputs: ["x", "mask"],
    outputs,
    outer: [],
    nodes,
    types,
    stored: { weight: "" },
    ports: {},
  };
}

function sceneOf(graph: Graph, blocks: Blocks, parameters = false): Scene {
  const planned = plan(graph, { blocks, parameters, open: new Map() });
  return new Scene(graph, planned, solve(problemOf(planned)));
}

function* scenes() {
  for (let seed = 0; seed < 150; seed++) {
    const graph = Graph.of(randomOutline(seed));
    for (const blocks of ["none", "expanded", "collapsed"] as const) {
      yield [sceneOf(graph, blocks, seed % 2 === 0), `seed ${seed}, ${blocks}`] as const;
    }
  }
}

const shrunk = ({ x, y, width, height }: Area) => ({
  x: x + 0.2,
  y: y + 0.2,
  width: width - 0.4,
  height: height - 0.4,
});

test("no card, label or stub overlaps another, and each lies in its frame", () => {
  for (const [scene, where] of scenes()) {
    const taken: Area[] = [];
    for (const card of scene.cards) {
      const labels = card.outlets.map((_, i) => labelArea(card, i));
      const own = [card, ...labels, ...card.stubs.map((_, i) => stubArea(card, i))].map(shrunk);
      const { x, y, width, height } = scene.cards[card.parent] ?? { ...scene, x: 0, y: 0 };
      for (const area of own) {
        assert(area.x >= x && area.x + area.width <= x + width, where);
        assert(area.y >= y && area.y + area.height <= y + height, where);
        if (card.kind === "frame") continue;
        assert(!taken.some((other) => overlap(area, other)), where);
        taken.push(area);
      }
    }
  }
});

test("a link runs down from its label to its reader, past every other card", () => {
  for (const [scene, where] of scenes()) {
    scene.links.forEach(({ from, to, outlet, value }, index) => {
      const [route, reader] = [scene.route(index), scene.cards[to]];
      const label = labelArea(scene.cards[from], outlet);
      assert(Math.abs(route[0] - label.x - label.width / 2) < 0.2, where);
      assert.equal(route[1], label.y + label.height, where);
      assert.equal(route[route.length - 1], reader.y, where);
      assert(
        Math.abs(route[route.length - 2] - reader.x - reader.width / 2) < reader.width / 2,
        where,
      );
      assert.equal(scene.at(route[0], route[1] - 5, 1).value, value, where);
      for (let i = 0; i + 3 < route.length; i += 2) {
        const [x0, y0, x1, y1] = route.subarray(i, i + 4);
        const swept = { x: Math.min(x0, x1), y: y0, width: Math.abs(x1 - x0), height: y1 - y0 };
        assert(y1 >= y0, where);
        assert(
          !scene.cards.some((card) => card.kind !== "frame" && overlap(shrunk(card), swept)),
          where,
        );
      }
    });
  }
});

test("every input that is not hidden in a block is a link or a stub", () => {
  for (const [scene, where] of scenes()) {
    for (const node of scene.graph.nodes) {
      const card = scene.cardOf(node.id);
      for (const value of reads(node).filter((name) => name !== "weight")) {
        const source = scene.graph.producer(value);
        if (card?.block && source && scene.cardOf(source.id) === card) continue;
        const links = scene.links.filter(
          (link) => scene.cards[link.to] === card && link.value === value,
        );
        const stubs = card?.stubs.filter((stub) => stub.value === value) ?? [];
        assert.equal(links.length + stubs.length, 1, where);
      }
    }
  }
});

test("a graph with its changes applied is the graph made anew", () => {
  for (let seed = 0; seed < 50; seed++) {
    const [before, other] = [randomOutline(seed), randomOutline(seed + 1)];
    const nodes = other.nodes.slice(2, 5);
    const removed = [0, before.nodes.length - 1].filter((id) => id < 2 || id > 4);
    const kept = before.nodes.filter(({ id }) => !removed.includes(id) && (id < 2 || id > 4));
    const graph = Graph.of(before);
    for (const node of graph.nodes) graph.sources(node);
    const changed = graph.with({ ...before, nodes, removed, unstored: [] });
    const fresh = Graph.of({ ...before, nodes: [...kept, ...nodes] });
    const ids = (one: Graph) =>
      one.nodes.map((node) => [node.id, one.sources(node).map((source) => source?.id)]);
    assert.deepEqual(ids(changed), ids(fresh));
    for (const value of Object.keys({ ...before.types, ...other.types })) {
      const readers = (one: Graph) => new Set(one.consumers(value).map(({ id }) => id));
      assert.equal(changed.producer(value)?.id, fresh.producer(value)?.id);
      assert.deepEqual(readers(changed), readers(fresh));
    }
  }
});

test("a residual chain of 50,000 nodes is straight, and folds into one repeated block", () => {
  const nodes = Array.from({ length: 50_000 }, (_, id) => ({
    ...{ id, rank: id, name: "", op: ["Conv", "Relu", "Conv", "Mul", "Tanh", "Add"][id % 6] },
    inputs: [`v${id}`, ...(id % 6 === 5 ? [`v${id - 5}`] : [])],
    outputs: [`v${id + 1}`],
  }));
  const graph = Graph.of({ ...randomOutline(0), nodes, inputs: ["v0"], outputs: ["v50000"] });
  const middles = sceneOf(graph, "none").cards.map((card) => Math.round(card.x + card.width / 2));
  assert.equal(new Set(middles).size, 1);
  const titles = sceneOf(graph, "collapsed").cards.map((card) =>
    `${card.title} ${card.note}`.trim(),
  );
  assert.deepEqual(titles, [
    "v0",
    "Repeated block ×8,333 · 49,998 nodes",
    "Conv",
    "Relu",
    "v50000",
  ]);
});
