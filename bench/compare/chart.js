// The comparison as an SVG: a panel of bars for each goal, each on a linear scale of its own from zero.
import { shown } from "../lab.js";
import { describeRun } from "./rows.js";

const MARGIN = 24;
const HEADER = 84;
const PANEL = { width: 420, height: 124, gap: 32 };
const BAR = { left: 84, longest: 260, height: 16, pitch: 24 };
const WIDTH = 2 * MARGIN + 2 * PANEL.width + PANEL.gap;

/** It paints its own background, so it can be read even where the page and the system disagree about the scheme. */
const STYLE = `
  svg { --paper: #ffffff; --ink: #1f2328; --faint: #59636e; --own: #0969da; --peer: #afb8c1 }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --own: #4493f8; --peer: #57606a }
  }
  text { font: 13px system-ui, sans-serif; fill: var(--ink, #1f2328) }
  .heading { font-size: 18px; font-weight: 600 }
  .title { font-weight: 600 }
  .faint { fill: var(--faint, #59636e) }
  .ratio { fill: var(--own, #0969da); font-weight: 600; text-anchor: end }
  .paper { fill: var(--paper, #ffffff) }
  .own { fill: var(--own, #0969da) }
  .peer { fill: var(--peer, #afb8c1) }
  line { stroke: var(--ink, #1f2328) }`;

const escaped = (text) => text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
const label = (x, y, style, text) => `<text x="${x}" y="${y}" class="${style}">${escaped(text)}</text>`;

function panelOf({ title, unit, cells, ratio }, index) {
  const most = Math.max(...cells.flatMap(({ values }) => values));
  const xOf = (value) => Math.round(BAR.left + (value / most) * BAR.longest);
  const bars = cells.flatMap(({ system, title: name, values, median }, place) => {
    const top = 14 + place * BAR.pitch;
    const [middle, baseline] = [top + BAR.height / 2, top + BAR.height - 3];
    const [from, to] = [xOf(Math.min(...values)), xOf(Math.max(...values))];
    const style = system === "drover" ? "own" : "peer";
    return [
      label(0, baseline, "faint", name),
      `<rect x="${BAR.left}" y="${top}" width="${xOf(median) - BAR.left}" height="${BAR.height}" class="${style}"/>`,
      `<line x1="${from}" x2="${to}" y1="${middle}" y2="${middle}"/>`,
      label(to + 6, baseline, "value", `${shown(median)} ${unit}`),
    ];
  });
  const x = MARGIN + Math.floor(index / 3) * (PANEL.width + PANEL.gap);
  const y = HEADER + MARGIN + (index % 3) * PANEL.height;
  const verdict = ratio ? [label(PANEL.width, 0, "ratio", `${ratio.toFixed(1)}×`)] : [];
  return [`<g transform="translate(${x} ${y})">`, label(0, 0, "title", title), ...verdict, ...bars, "</g>"];
}

export function drawChart(results, rows) {
  const [size, method, versions] = describeRun(results);
  const height = HEADER + MARGIN + 3 * PANEL.height + MARGIN;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    `<title>drover, Kubernetes and Nomad: ${size}</title>`,
    `<style>${STYLE}\n</style>`,
    `<rect width="${WIDTH}" height="${height}" rx="8" class="paper"/>`,
    label(MARGIN, 38, "heading", size),
    label(
      MARGIN,
      62,
      "faint",
      "Shorter is better. A line spans the runs. The ratio is the best peer's figure over drover's.",
    ),
    ...rows.filter(({ goal }) => goal).flatMap(panelOf),
    label(MARGIN, height - 38, "faint", `${method}.`),
    label(MARGIN, height - 18, "faint", `${versions}.`),
    "</svg>\n",
  ].join("\n");
}
