import { OURS } from "../contestants/index.mjs";

const PLOT = { left: 40, top: 62, width: 235, height: 190 };
const PANEL_WIDTH = 440;
const HEIGHT = 290;
const LABEL_HEIGHT = 30;
const MAX_POINTS = 90;

// Mid tones, which have contrast on a white page and on a dark one.
const GREY = "#768390";
const COLOURS = { [OURS]: "#2f81f7", vercel: "#c2701d", strands: "#2a9461", langchain: "#b562c9" };

/** An SVG of panels side by side. Each is `{ title, lines }`, and has a scale of its own. */
export function chartOf(panels) {
  const width = PANEL_WIDTH * panels.length;
  const heading =
    "Billed input tokens over the steps of a run, in a simulation. Each panel has its own scale.";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${HEIGHT}" width="${width}" role="img"`,
    ` font-family="system-ui, sans-serif" font-size="12" fill="${GREY}">`,
    `<title>${heading}</title>`,
    text(0, 14, heading, 'font-size="13"'),
    ...panels.flatMap((panel, index) => [
      `<g transform="translate(${index * PANEL_WIDTH + PLOT.left} ${PLOT.top})">`,
      ...panelOf(panel),
      "</g>",
    ]),
    "</svg>\n",
  ].join("\n");
}

function panelOf({ title, lines }) {
  const steps = Math.max(...lines.map(({ values }) => values.length));
  const most = Math.max(...lines.map(({ values }) => values.at(-1)));
  const x = (step) => Math.round((10 * PLOT.width * step) / steps) / 10;
  const y = (tokens) => Math.round(10 * PLOT.height * (1 - tokens / most)) / 10;
  return [
    text(-PLOT.left, -20, title, 'font-size="13" font-weight="600"'),
    ...ticksTo(most).flatMap((tokens) => [
      `<path d="M0 ${y(tokens)}H${PLOT.width}" stroke="${GREY}" stroke-opacity="0.3"/>`,
      text(-6, y(tokens) + 4, short(tokens), 'text-anchor="end"'),
    ]),
    ...ticksTo(steps).map((step) => text(x(step), PLOT.height + 16, step, 'text-anchor="middle"')),
    text(PLOT.width / 2, PLOT.height + 32, "Steps", 'text-anchor="middle"'),
    ...lines.toReversed().map((line) => curveOf(line, x, y)),
    ...labelsOf(lines, y),
  ];
}

function curveOf({ id, values }, x, y) {
  const stride = Math.ceil(values.length / MAX_POINTS);
  const points = [0, ...values].flatMap((tokens, step) =>
    step % stride === 0 || step === values.length ? `${x(step)},${y(tokens)}` : [],
  );
  // Two peers can have the same curve, so the one that is drawn later has gaps.
  const dashes = id === "vercel" ? ' stroke-dasharray="5 4"' : "";
  const stroke = `stroke="${COLOURS[id]}" stroke-width="${id === OURS ? 3 : 1.5}"${dashes}`;
  return `<polyline fill="none" ${stroke} points="${points.join(" ")}"/>`;
}

/** Each label is at the end of its line, or as far below it as the one above needs. */
function labelsOf(lines, y) {
  let top = -Infinity;
  return lines
    .toSorted((a, b) => b.values.at(-1) - a.values.at(-1))
    .flatMap(({ id, label, values, kept }) => {
      top = Math.max(y(values.at(-1)), top + LABEL_HEIGHT);
      const name = `${label} ${short(values.at(-1))}`;
      const questions = kept === 1 ? "all" : `${Math.round(100 * kept)}% of`;
      return [
        text(PLOT.width + 8, top, name, `fill="${COLOURS[id]}" font-weight="600"`),
        text(PLOT.width + 8, top + 13, `keeps ${questions} questions`, 'font-size="11"'),
      ];
    });
}

/** Up to six round numbers, from zero. */
function ticksTo(most) {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const gap = [1, 2, 5, 10].map((factor) => factor * power).find((size) => most / size < 6);
  return Array.from({ length: Math.floor(most / gap) + 1 }, (_, index) => index * gap);
}

const short = (count) => count.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });

const text = (x, y, content, attributes) => `<text x="${x}" y="${y}" ${attributes}>${content}</text>`;
