"use strict";
// Users' text only ever reaches the page as text nodes and attribute values.

const $ = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let state = null;
let connected = false;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function number(value) {
  if (typeof value !== "number") return value ?? "–";
  return Math.abs(value) >= 10 ? value.toFixed(1) : value.toPrecision(3);
}

const named = (target) => (target === "spad" ? "SPAD" : target);

// Rebuilding a part that has not changed would close its menus and swallow a tap.
const drawn = {};
function draw(id, from, build) {
  const key = JSON.stringify(from);
  if (drawn[id] !== key) $(id).replaceChildren(...build());
  drawn[id] = key;
}

function described({ target, pred, low, high, probability, status }) {
  if (pred === null) return `No ${named(target)} value`;
  const range = low === null ? "" : `, ${number(low)} to ${number(high)}`;
  const sure = probability === null ? "" : `, ${Math.round(100 * probability)} % sure`;
  return `${named(target)}${status ? ` (${status})` : ""}${range}${sure}`;
}

function showHeadline(scan) {
  const leaves = scan?.leaves ?? [];
  const leaf = leaves.length === 1 ? leaves[0] : leaves.find((l) => l.number === state.choice);
  let value = "–";
  let about = [scan ? "No value" : "Show the panel, then scan."];
  if (scan?.panel) {
    [value, about] = ["Panel", []];
  } else if (leaf?.values.length) {
    const [first, ...others] = leaf.values;
    value = number(first.pred);
    about = [described(first), ...others.map((v) => `${number(v.pred)} ${described(v)}`)];
    if (leaves.length > 1) about.unshift(`Leaf ${leaf.number}`);
  } else if (scan?.counted) {
    value = number(scan.mean);
    about = [`${named(scan.target)}, mean of ${scan.counted}`, "Tap a leaf for its range"];
  }
  $("value").textContent = value;
  $("about").textContent = about.join("\n");
  $("headline").className = scan?.panel ? "" : (leaf?.grade ?? (scan?.counted ? "" : scan?.grade) ?? "");
}

function choosing(button, choice) {
  const chosen = state.choice === choice;
  button.onclick = () => act({ do: "choose", scan: state.scan.id, leaf: chosen ? null : choice });
  button.setAttribute("aria-pressed", chosen);
  return button;
}

function readingRow(scan, reading) {
  const onchange = (event) =>
    act({ do: "move", reading: reading.id, scan: scan.id, leaf: Number(event.target.value) });
  const options = scan.leaves.map((l) => element("option", { value: l.number }, `Leaf ${l.number}`));
  const waits = element("option", { value: "", disabled: true }, "Waits");
  const select = element("select", { onchange }, waits, ...options);
  select.value = reading.leaf ?? "";
  return element("label", { className: "row" }, String(reading.value), select);
}

function flagItem(flag) {
  const which = flag.leaves.length ? `Leaf ${flag.leaves.join(", ")}: ` : "";
  return element("li", { className: flag.grade }, which + flag.words);
}

function showScan(scan) {
  showHeadline(scan);
  const source = scan ? `overlay?scan=${encodeURIComponent(scan.id)}&as=${scan.revision}` : "";
  if (scan && $("overlay").getAttribute("src") !== source) $("overlay").src = source;
  $("overlay").hidden = !scan;
  const leaves = scan && !scan.canopy ? scan.leaves : [];
  draw("leaves", [scan, state.choice], () =>
    leaves.map((leaf) => {
      const note = `#${leaf.number}` + (leaf.measured === null ? "" : ` ✓${number(leaf.measured)}`);
      const skipped = scan.skipped.includes(leaf.number) ? " skipped" : "";
      const content = [number(leaf.values[0]?.pred), element("small", {}, note)];
      return choosing(element("button", { className: leaf.grade + skipped }, ...content), leaf.number);
    }),
  );
  $("whole").hidden = !(leaves.length && state.plot);
  choosing($("whole"), "plot");
  $("skip").hidden = typeof state.choice !== "number" || leaves.length < 2;
  const isSkipped = scan?.skipped.includes(state.choice);
  $("skip").textContent = `${isSkipped ? "Unskip" : "Skip"} leaf ${state.choice}`;
  const flags = (notes) => (scan?.flags ?? []).filter((flag) => (flag.grade === "note") === notes);
  const corrected = `Corrected: ${scan?.correction}. The picture has the values before that.`;
  draw("warnings", scan, () => flags(false).map(flagItem));
  draw("notes", scan, () => [
    ...flags(true).map(flagItem),
    ...(scan?.correction ? [element("li", {}, corrected)] : []),
  ]);
  const readings = scan?.readings ?? [];
  const waiting = readings.filter((reading) => !reading.leaf).length;
  $("readings-box").hidden = !readings.length;
  $("readings-title").textContent = `Readings: ${readings.length - waiting} paired, ${waiting} waiting`;
  draw("readings", [scan?.id, readings], () => readings.map((reading) => readingRow(scan, reading)));
}

function tableRow(className, ...cells) {
  return element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
}

function show(next) {
  if (!connected) $("overlay").removeAttribute("src"); // it may have failed to load meanwhile
  if (next.plot_list !== state?.plot_list || !connected) showPlots();
  [state, connected] = [next, true];
  for (const button of document.querySelectorAll("button")) button.disabled = false;
  say(state.busy && !state.cart ? "Scanning…" : state.message, state.busy && !state.cart ? "" : state.tone);
  draw("problems", state.problems, () => state.problems.map((p) => element("p", { className: "failed" }, p)));
  if (document.activeElement !== $("plot")) $("plot").value = state.plot ?? "";
  $("back").hidden = $("next").hidden = !state.plot_list;
  $("undo").disabled = !state.undo;
  $("undo").textContent = `Undo ${state.undo ?? ""}`;
  $("pause").hidden = !state.cart;
  $("pause").textContent = state.paused ? "Go on" : "Pause";
  $("meter").hidden = !state.can_ask_meter;
  const goesTo = state.choice === "plot" ? " for the plot" : state.choice ? ` for leaf ${state.choice}` : "";
  $("reading").placeholder = `${named(state.target)} reading${goesTo}`;
  showScan(state.scan);
  $("today").textContent = `${state.today} ${state.today === 1 ? "scan" : "scans"}`;
  draw("recent", state.recent, () =>
    state.recent.map((scan) => {
      const time = scan.time ? new Date(scan.time).toLocaleTimeString() : "";
      const value = scan.panel ? "Panel" : number(scan.mean);
      return tableRow(scan.panel ? "" : scan.grade, time, scan.plot ?? "", value);
    }),
  );
  draw("devices", state.devices, () =>
    state.devices.map(([name, words, fine]) => tableRow(fine ? "" : "doubtful", name, words)),
  );
}

async function showPlots() {
  const plots = await request("plots").catch(() => []);
  $("plots").replaceChildren(...plots.slice(0, 5000).map((value) => element("option", { value })));
}

function say(text, tone) {
  $("message").textContent = text;
  $("message").className = tone;
}

function lost(error) {
  connected = false;
  for (const button of document.querySelectorAll("footer button")) button.disabled = true;
  say(error.refusal ?? "No connection to the scanner. Trying again…", "failed");
}

async function request(path, options = {}) {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), 8000);
  try {
    const reply = await fetch(path, { ...options, signal: limit.signal });
    if (!reply.ok) throw { refusal: await reply.text() };
    return await reply.json();
  } finally {
    clearTimeout(timer);
  }
}

// Never sent twice: a lost answer does not prove that nothing happened.
async function act(action) {
  try {
    const body = JSON.stringify(action);
    show(await request("do", { method: "POST", headers: { "X-Leafscan": "1" }, body }));
    return true;
  } catch (error) {
    lost(error);
    return false;
  }
}

async function follow() {
  for (;;) {
    try {
      if (connected) show(await request(`state?seen=${state.version}`));
      else await act({ do: "clock", time: new Date().toISOString() });
    } catch (error) {
      lost(error);
    }
    await pause(connected ? 150 : 1000);
  }
}

for (const button of document.querySelectorAll("[data-do]")) {
  button.onclick = () => act({ do: button.dataset.do });
}
$("pause").onclick = () => act({ do: state.paused ? "resume" : "pause" });
$("plot").onchange = async () => {
  const text = $("plot").value;
  $("plot").blur();
  await act({ do: "plot", text });
};
$("plot-form").onsubmit = (event) => event.preventDefault();
$("reading-form").onsubmit = async (event) => {
  event.preventDefault();
  const text = $("reading").value.trim();
  $("reading").value = "";
  if (text && !(await act({ do: "reading", text }))) $("reading").value = text;
};
follow();
