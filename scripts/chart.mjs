// Draws docs/speed.svg from the README's table of headline ratios.
import { readFileSync, writeFileSync } from "node:fs";
import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";

const table = readFileSync("README.md", "utf8").matchAll(/^\| (.+?) +\| (.+?) +\| ([\d.]+)× +\|/gm);
const rows = [...table].map(([, work, peer, ratio]) => ({
  work,
  ratio: Number(ratio),
  label: `${ratio}× ${peer.replaceAll("`", "")}`,
}));

const chart = Plot.plot({
  document: parseHTML("<html></html>").document,
  width: 820,
  marginLeft: 290,
  marginRight: 150,
  marginBottom: 45,
  style: { background: "white", color: "black", fontSize: "13px" },
  x: { label: "The peer's time over ours, on two cores" },
  y: { label: null, domain: rows.map(({ work }) => work) },
  marks: [
    Plot.barX(rows, { x: "ratio", y: "work", fill: "#4269d0" }),
    Plot.text(rows, { x: "ratio", y: "work", text: "label", textAnchor: "start", dx: 5 }),
    Plot.ruleX([1], { strokeDasharray: "3 3" }),
  ],
});
chart.setAttribute("xmlns", "http://www.w3.org/2000/svg");
writeFileSync("docs/speed.svg", `${chart.outerHTML}\n`);
