"use strict";

const byId = (id) => document.getElementById(id);
const plots = JSON.parse(byId("plot-data").textContent);
const overlay = JSON.parse(byId("lap-data").textContent);
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  displayModeBar: true,
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetViews"]],
};
const CONFIG_3D = { ...CONFIG, modeBarButtons: [["toImage", "resetViews"]], scrollZoom: false };
const alongLap = [];
let cursor = 0;

// Drawing

function draw(div) {
  const { data, layout, alongLap: linked } = plots[div.dataset.plot];
  layout.font = { family: "system-ui, sans-serif", size: 11.5, color: "#1c2026" };
  layout.margin = { l: 10, r: 10, t: 26, b: 10 };
  layout.modebar = { bgcolor: "#fff", color: "#aab0ba", activecolor: "#1c2026" };
  if (layout.height) div.style.height = `${layout.height}px`;
  delete layout.height;
  if (linked && overlay) prepareTrace(div, layout);
  return Plotly.newPlot(div, data, layout, layout.scene ? CONFIG_3D : CONFIG);
}

function prepareTrace(div, layout) {
  const stacked = div.closest("#traces") && div.id !== "extra";
  const bends = overlay.corners.filter((corner) => corner.angle);
  const line = { width: 1, dash: "dot", color: "#aab0ba" };
  div.classList.add("along");
  alongLap.push(div);
  layout.margin = { l: 62, r: 10, t: 24, b: stacked ? 24 : 38 };
  Object.assign(layout.xaxis, { range: [0, overlay.s.at(-1)], automargin: false, showgrid: false });
  layout.xaxis.hoverformat = ".0f";
  layout.shapes = bends.map(({ apex }) => (
    { type: "line", x0: apex, x1: apex, yref: "paper", y0: 0, y1: 1, line, layer: "below" }));
  if (!stacked) return;
  layout.xaxis.title = {};
  if (div === document.querySelector("#traces .plot")) {
    layout.xaxis.tickvals = bends.map((bend) => bend.apex);
    // Every other name goes a line lower, so that those of a chicane do not collide.
    layout.xaxis.ticktext = bends.map((bend, index) => (index % 2 ? "<br>" : "") + bend.name);
    layout.margin.b = 32;
    layout.xaxis.tickangle = 0;
    layout.xaxis.tickfont = { size: 9.5 };
  }
}

// WebGL is slow to start, so the 3D view waits until it is needed.
function drawWhenSeen(div) {
  const observer = new IntersectionObserver(([entry]) => {
    if (!entry.isIntersecting) return;
    observer.disconnect();
    draw(div).then(recolour);
  });
  observer.observe(div);
}

// The cursor

function marker(div, className, index = 0) {
  const found = div.querySelectorAll(`:scope > .${className}`)[index];
  return found ?? div.appendChild(Object.assign(document.createElement("div"), { className }));
}

function pixel(axis, value) {
  const inside = axis.d2p(value);
  return inside >= -1 && inside <= axis._length + 1 ? axis._offset + inside : NaN;
}

function place(element, left, top) {
  element.hidden = Number.isNaN(left + top);
  Object.assign(element.style, { left: `${left}px`, top: `${top}px` });
}

function placeDots(div, xName, yName) {
  const { xaxis, yaxis } = div._fullLayout;
  overlay.laps.forEach(({ channels, colour }, index) => {
    const dot = marker(div, "dot", index);
    dot.style.background = colour;
    place(dot, pixel(xaxis, channels[xName]?.[cursor]), pixel(yaxis, channels[yName]?.[cursor]));
  });
}

function showReadout() {
  const s = overlay.s[cursor], length = overlay.s.at(-1);
  const within = ({ start, end }) => [s, s - length, s + length].some((x) => x >= start && x <= end);
  byId("place").textContent = `${s.toFixed(length < 300 ? 1 : 0)} m, ${overlay.corners.find(within)?.name ?? ""}`;
  overlay.laps.forEach(({ channels, limits }, index) => {
    const [, , speed, gap, limit] = byId("readout").tBodies[0].rows[index].cells;
    const seconds = channels.gap?.[cursor] ?? 0;
    speed.textContent = channels.v[cursor].toFixed(1);
    gap.textContent = index ? `${seconds < 0 ? "−" : "+"}${Math.abs(seconds).toFixed(3)}` : "–";
    limit.textContent = overlay.limits[limits[cursor]][0];
  });
}

function moveCursor(index = cursor) {
  cursor = Math.max(0, Math.min(overlay.s.length - 1, index));
  for (const div of alongLap) {
    const { xaxis, yaxis } = div._fullLayout, rule = marker(div, "rule");
    rule.style.height = `${yaxis._length}px`;
    place(rule, pixel(xaxis, overlay.s[cursor]), yaxis._offset);
  }
  placeDots(byId("map"), "x", "y");
  if (byId("gg")) placeDots(byId("gg"), "ay", "ax");
  showReadout();
}

function pointedAt(div, event) {
  const box = div.getBoundingClientRect(), { xaxis, yaxis } = div._fullLayout;
  return [
    xaxis.p2d(event.clientX - box.left - xaxis._offset),
    yaxis.p2d(event.clientY - box.top - yaxis._offset),
  ];
}

function followNearest(div, xName, yName) {
  div.addEventListener("pointermove", (event) => {
    const [x, y] = pointedAt(div, event), { channels } = selectedLap();
    const distances = channels[xName]?.map((own, i) => Math.hypot(own - x, channels[yName][i] - y));
    if (distances) moveCursor(distances.indexOf(Math.min(...distances)));
  });
}

function followDistance(div) {
  div.addEventListener("pointermove", (event) => {
    moveCursor(Math.round((pointedAt(div, event)[0] / overlay.s.at(-1)) * (overlay.s.length - 1)));
  });
  div.on("plotly_relayout", (change) => {
    const range = change["xaxis.autorange"] ? [0, overlay.s.at(-1)] : div.layout.xaxis.range;
    for (const other of alongLap) {
      const same = String(other.layout.xaxis.range) === String(range);
      if (!same) Plotly.update(other, {}, { "xaxis.range": [...range] });
    }
  });
}

// The choices

const selectedLap = () => overlay.laps[byId("lap-choice").selectedIndex];
// Plotly reads some tags in text, so it gets the option's markup, in which they are escaped.
const markup = (option) => option.innerHTML;

function recolour() {
  const { channels, limits } = selectedLap(), choice = byId("channel-choice");
  const values = channels[choice.value];
  const byLimit = limits.map((code) => overlay.limits[code][1]);
  const shading = (part) => ({
    [`${part}.color`]: [values ?? (choice.value ? limits.map(() => "#cfd3d9") : byLimit)],
    [`${part}.showscale`]: Boolean(values),
    [`${part}.colorbar.title.text`]: markup(choice.selectedOptions[0]),
  });
  Plotly.restyle(byId("map"), { x: [channels.x], y: [channels.y], ...shading("marker") }, [0]);
  if (byId("scene").data) Plotly.restyle(byId("scene"), shading("line"), [0]);
}

function selectLap() {
  for (const div of [...alongLap, byId("map")]) {
    const owners = div.data.map((trace) => trace.customdata?.[0]);
    const visible = owners.map((lap) => lap === undefined || lap === byId("lap-choice").selectedIndex);
    if (owners.some((lap) => lap !== undefined)) Plotly.restyle(div, { visible });
  }
  recolour();
}

function selectExtra() {
  const div = byId("extra"), choice = byId("extra-choice");
  const data = overlay.laps.map(({ channels, colour }, index) => ({
    x: overlay.s,
    y: channels[choice.value] ?? [],
    name: markup(byId("lap-choice").options[index]),
    mode: "lines",
    line: { width: 1.4, color: colour },
  }));
  Object.assign(div.layout.yaxis, { autorange: true });
  div.layout.yaxis.title.text = markup(choice.selectedOptions[0]);
  Plotly.react(div, data, div.layout, CONFIG);
}

function link() {
  alongLap.forEach(followDistance);
  followNearest(byId("map"), "x", "y");
  if (byId("gg")) followNearest(byId("gg"), "ay", "ax");
  for (const div of [...alongLap, byId("map"), byId("gg")]) div?.on("plotly_afterplot", () => moveCursor());
  byId("lap-choice").addEventListener("change", selectLap);
  byId("channel-choice").addEventListener("change", recolour);
  byId("extra-choice").addEventListener("change", selectExtra);
  drawWhenSeen(byId("scene"));
  moveCursor(0);
}

Promise.all([...document.querySelectorAll(".plot:not(#scene)")].map(draw)).then(() => {
  if (overlay) link();
  document.body.dataset.ready = "true";
});
