/** Draws the part of a scene that an area shows, in as much detail as its scale can. */

import { type Card, HEAD, LABEL, PAD, ROW, TOGGLE } from "../graph/cards";
import { type Area, headOf, labelArea, overlap, type Scene, stubArea } from "../graph/scene";
import { codeWidth, titleWidth } from "../graph/text";
import { type Colours, heatColour } from "./colours";
import type { Look } from "./look";
import type { Pen } from "./pens";

const TITLES = 0.3; // the scales from which these are drawn
const SMALL_PRINT = 0.5;
const SHAPES = 0.12;

const grown = ({ x, y, width, height }: Area, by: number): Area => ({
  x: x - by,
  y: y - by,
  width: width + 2 * by,
  height: height + 2 * by,
});

export function colourOf(card: Card, colours: Colours, look: Pick<Look, "heat">) {
  const plain = { fill: colours.card, edge: colours.edge };
  if (card.value !== undefined) return { fill: colours.ink, edge: colours.ink };
  if (look.heat) return { ...plain, fill: heatColour(colours, look.heat.get(card) ?? 0) };
  return card.block ? plain : colours.families[card.family];
}

export class Drawing {
  constructor(
    private readonly pen: Pen,
    private readonly scene: Scene,
    private readonly colours: Colours,
    private readonly look: Look,
    private readonly scale: number,
  ) {}

  draw(area: Area) {
    const { pen, colours, scale } = this;
    const near = grown(area, 300);
    const cards = this.scene.cardsIn(area).filter((card) => overlap(card, near));
    const frames = cards.filter((card) => card.kind === "frame");
    const rest = cards.filter((card) => card.kind !== "frame");
    if (scale < SHAPES) {
      this.links(area);
      for (const card of rest) {
        const { fill, edge } = colourOf(card, colours, this.look);
        const isMarked = this.look.selected.has(card);
        pen.box(card, 0, isMarked ? colours.accent : this.look.heat?.has(card) ? fill : edge);
      }
      return;
    }
    for (const frame of frames) pen.box(clipped(frame, near), 10, colours.frame, colours.frameEdge);
    this.links(area);
    for (const frame of scale < TITLES ? [] : frames) this.heading(frame);
    for (const card of rest) this.card(card);
  }

  private links(area: Area) {
    const { pen, scene, colours, look, scale } = this;
    const groups = new Map<string, { routes: number[][]; heads: number[][] }>();
    for (const index of scene.linksIn(area)) {
      const { value, from, to } = scene.links[index];
      const tone = look.values.get(value);
      const plain = tone ? colours.tones[tone] : look.traced ? colours.frameEdge : colours.link;
      const colour = look.isLit(value, scene.cards[from], scene.cards[to]) ? colours.accent : plain;
      const points = scene.route(index);
      const route = [points[0], points[1] - LABEL, ...points];
      const [x, y] = route.slice(-2);
      // The last bend ends above the arrow's head.
      route[route.length - 1] -= 5;
      route.push(x, y - 1);
      const group = groups.get(colour) ?? { routes: [], heads: [] };
      groups.set(colour, group);
      group.routes.push(route);
      if (scale >= SMALL_PRINT) group.heads.push([x - 3, y - 5, x, y - 1, x + 3, y - 5]);
    }
    for (const colour of [
      colours.link,
      colours.frameEdge,
      ...Object.values(colours.tones),
      colours.accent,
    ]) {
      const { routes = [], heads = [] } = groups.get(colour) ?? {};
      const isPlain = colour === colours.link || colour === colours.frameEdge;
      const thickness = Math.max(isPlain ? 1.2 : 1.8, 0.6 / scale);
      pen.lines(routes, colour, thickness, scale >= SHAPES);
      pen.lines(heads, colour, thickness, false);
    }
  }

  private chevron(x: number, y: number, kind: Card["toggle"], colour: string) {
    const points = {
      open: [-3, -1.5, 0, 1.5, 3, -1.5],
      close: [-3, 1.5, 0, -1.5, 3, 1.5],
      enter: [-1.5, -3.5, 2, 0, -1.5, 3.5],
      "": [],
    }[kind];
    this.pen.lines([points.map((value, i) => value + (i % 2 ? y : x))], colour, 1.4, false);
  }

  private heading(frame: Card) {
    const { pen, colours } = this;
    const { x, y, width } = headOf(frame);
    this.chevron(x + 13, y + 13, "close", colours.faint);
    const text = `${frame.title} ${frame.note}`;
    pen.text(text, x + TOGGLE + 5, y + 13, "caption", colours.faint, "left", width - TOGGLE);
  }

  private card(card: Card) {
    const { pen, colours, look, scale } = this;
    const isFaded = look.traced !== null && !look.traced.has(card);
    const isPort = card.value !== undefined;
    const own = isFaded
      ? { fill: colours.paper, edge: colours.frameEdge }
      : colourOf(card, colours, look);
    const badge = look.badges.get(card);
    const edge = badge && badge.tone !== "plain" ? colours.tones[badge.tone] : own.edge;
    const radius = isPort ? HEAD / 2 : 7;
    if (card.block) {
      pen.box(
        { x: card.x + 4, y: card.y + 3, width: card.width - 8, height: card.height },
        7,
        own.fill,
        own.edge,
      );
    }
    if (look.selected.has(card) || (isPort && card.value === look.value)) {
      pen.box(grown(card, 3), radius + 3, "", colours.accent, Math.max(2, 1 / scale));
    }
    pen.box(card, radius, own.fill, edge, edge === own.edge ? 1 : 1.6);
    if (scale < TITLES) return;

    const ink = isFaded ? colours.link : isPort ? colours.paper : colours.ink;
    const faint = isFaded || isPort || look.heat?.has(card) ? ink : colours.faint;
    const middle = card.y + (card.block ? card.height : HEAD) / 2;
    const width = titleWidth(card.title);
    const isBare = !card.note && !card.toggle;
    const start = card.x + (isBare ? (card.width - width) / 2 : PAD);
    pen.text(card.title, start, middle, "title", ink, "left", width + 1);
    if (scale < SMALL_PRINT) return;

    if (card.note)
      pen.text(card.note, start + width + 9, middle, "code", faint, "left", codeWidth(card.note));
    if (card.toggle) this.chevron(card.x + card.width - 12, middle, card.toggle, faint);
    if (card.rows.length) this.rows(card, ink, isFaded ? ink : colours.faint);
    this.labels(card, isFaded);
    if (badge) {
      const size = codeWidth(badge.text) + 9;
      const area = {
        x: card.x + card.width + Math.min(size / 2, 18) - size,
        y: card.y - 10,
        width: size,
        height: 15,
      };
      pen.box(area, 7.5, colours.tones[badge.tone]);
      pen.text(badge.text, area.x + size / 2, area.y + 7.5, "code", colours.onTone, "center", size);
    }
  }

  private rows(card: Card, ink: string, faint: string) {
    const { pen, look, colours } = this;
    const [left, right, top] = [card.x, card.x + card.width, card.y + HEAD];
    pen.box(
      { x: left + 2, y: top, width: card.width - 4, height: card.height - HEAD - 2 },
      5,
      colours.card,
    );
    card.rows.forEach(({ name, text, value }, i) => {
      const y = top + 4 + (i + 0.5) * ROW;
      const colour = value === look.value ? colours.accent : ink;
      pen.text(name, left + PAD, y, "code", faint, "left", codeWidth(name) + 1);
      pen.text(text, right - PAD, y, "code", colour, "right", codeWidth(text) + 1);
    });
  }

  private labels(card: Card, isFaded: boolean) {
    const { pen, look, colours } = this;
    const label = (text: string, area: Area, colour: string, edge = "") => {
      pen.box(area, area.height / 2, colours.paper, edge);
      const [x, y] = [area.x + area.width / 2, area.y + area.height / 2];
      pen.text(text, x, y, "code", colour, "center", codeWidth(text) + 1);
    };
    const marked = (value: string) => {
      const tone = look.values.get(value);
      return value === look.value ? colours.accent : tone ? colours.tones[tone] : "";
    };
    const plain = isFaded ? colours.link : colours.faint;
    card.outlets.forEach(({ value, label: text, offset }, i) => {
      const [x, y] = [card.x + card.width / 2, card.y + card.height];
      pen.lines([[x + offset, y, x + offset, y + 6]], marked(value) || colours.link, 1.2, true);
      label(text, labelArea(card, i), marked(value) || plain, marked(value));
    });
    card.stubs.forEach(({ value, label: text, isMissing }, i) => {
      const area = stubArea(card, i);
      const colour = isMissing ? colours.tones.error : marked(value);
      const y = area.y + area.height / 2;
      pen.lines([[area.x + area.width, y, card.x, y]], colour || colours.link, 1.2, false);
      label(text, area, colour || plain, colour || colours.link);
    });
  }
}

/** A frame can be millions of pixels tall, which a canvas draws badly. */
function clipped(frame: Area, near: Area): Area {
  const y = Math.max(frame.y, near.y);
  return {
    x: frame.x,
    y,
    width: frame.width,
    height: Math.min(frame.y + frame.height, near.y + near.height) - y,
  };
}
