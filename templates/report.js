// @ts-check
// Lays out the report. Whatever comes from the cassette enters the page as a text node.

/**
 * Exchanges are numbered from 1, and times are in milliseconds.
 * @typedef {{ rule: string, severity: string, summary: string, message: ?string,
 *   resources: string[],
 *   exchanges: number[], effect: string, preset: ?string, faults: string[] }} Finding
 * @typedef {{ verb: string, write: number, polls: number[], outcome: string,
 *   summary: string }} Write
 * @typedef {{ id: string, label: string, kind: string, startup: boolean, writes: Write[],
 *   exchanges: number[] }} Resource
 * @typedef {{ at: number, took: number, verb: string, method: string, url: string, outcome: string,
 *   origin: string, faults: string[], trouble: boolean, parts: number[] }} Exchange
 * @typedef {{ findings: Finding[], resources: Resource[], exchanges: Exchange[],
 *   texts: string[] }} Data
 */

/** How many rows a list gets at a time. */
const BATCH = 100;
/** How much of a body is shown before the reader asks for the rest. */
const LONG_TEXT = 100_000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const data = /** @type {Data} */ (JSON.parse(byId("data").textContent ?? ""));
const latest = data.exchanges.reduce((time, { at, took }) => Math.max(time, at + took), 0);
/** Some recorders keep no times. The order of the exchanges then serves as the axis. */
const isTimed = latest > 0;
const end = isTimed ? latest : data.exchanges.length;
const owners = new Map(data.resources.flatMap((it) => it.exchanges.map((number) => [number, it])));
const writes = new Map(data.resources.flatMap((it) => it.writes.map((one) => [one.write, one])));
const cited = new Set(data.findings.flatMap((it) => (it.severity === "note" ? [] : it.exchanges)));
/** @type {string[] | undefined} */
let lowerTexts;
/** @type {HTMLElement | undefined} */
let cameFrom;

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {number} number
 * @param {(Node | string)[]} children
 */
function link(number, ...children) {
  return Object.assign(make("a", "", ...children), { href: `#${number}` });
}

/**
 * Fills a list a batch at a time, so that its length never slows the page.
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} render
 */
function fill(list, items, render, from = 0) {
  const rows = items.slice(from, from + BATCH).map(render);
  list.append(...rows);
  const left = items.length - from - rows.length;
  if (left > 0) {
    const more = list.appendChild(make("button", "", `Show more (${left} left)`));
    more.onclick = () => {
      more.remove();
      const first = fill(list, items, render, from + BATCH)[0];
      (first.querySelector("summary") ?? first.querySelector("a") ?? first).focus();
    };
  }
  return rows;
}

/** @param {number} time */
function clock(time) {
  const seconds = Math.floor(time / 1000);
  if (seconds < 60) return time < 1000 ? `${Math.round(time)}ms` : `${(time / 1000).toFixed(1)}s`;
  return `${Math.floor(seconds / 60)}m ${String(seconds % 60).padStart(2, "0")}s`;
}

/** Where an exchange starts and ends on the axis. @param {number} number */
function span(number) {
  const { at, took } = data.exchanges[number - 1];
  return isTimed ? [at, at + took] : [number - 1, number];
}

/** @param {Exchange} exchange */
function tone({ origin, faults, trouble }) {
  if (origin === "miss") return "miss";
  if (faults.length > 0) return "fault";
  return trouble ? "trouble" : "";
}

/** @param {Finding} finding */
function findingRow(finding) {
  const { rule, severity, summary, message, resources, exchanges, effect, preset, faults } =
    finding;
  const others = resources.length > 1 ? ` and ${resources.length - 1} more` : "";
  const links = exchanges.slice(0, 8).map((number) => link(number, `#${number}`));
  const where = make("p", "", ...links, `${resources[0].split("/").pop()}${others}`);
  if (faults.length > 0) where.append(" · made by ", make("b", "fault", faults.join(", ")));
  if (preset) where.append(" · reproduce with ", make("code", "", `--fault ${preset}`));
  const title = make("p", "", make("b", "", `${severity} ${rule}`), `: ${summary}`);
  if (message) title.append(". ", make("q", "", message));
  return make("div", `finding ${severity}`, title, where, make("p", "quiet", effect));
}

function showFindings() {
  const list = byId("findings");
  const grave = data.findings.filter(({ severity }) => severity !== "note");
  const notes = data.findings.slice(grave.length);
  if (grave.length === 0) list.append(make("p", "quiet", "No errors or warnings."));
  fill(list.appendChild(make("div", "")), grave, findingRow);
  if (notes.length === 0) return;
  const title = make("summary", "quiet", `Notes, common in healthy traffic: ${notes.length}`);
  fill(list.appendChild(make("details", "", title)), notes, findingRow);
}

/**
 * @param {Resource} resource
 * @param {number[]} numbers
 */
function track(resource, numbers) {
  /** Shapes that would cover each other are drawn once. @type {Map<string, HTMLElement>} */
  const shapes = new Map();
  /** @type {(className: string, at: number, took: number, title: string) => void} */
  const draw = (className, at, took, title) => {
    const [left, width] = [at, took].map((time) => `${Math.round((time / end) * 400) / 4}%`);
    const key = className + left + width;
    if (shapes.has(key)) return;
    const shape = Object.assign(make("i", className), { title });
    Object.assign(shape.style, took > 0 ? { left, width } : { left });
    shapes.set(key, shape);
  };
  for (const { verb, outcome, write, polls, summary } of resource.writes) {
    const [start] = span(write);
    draw(`bar ${outcome}`, start, span(polls.at(-1) ?? write)[1] - start, `${verb} ${summary}`);
  }
  for (const number of numbers) {
    const exchange = data.exchanges[number - 1];
    if (writes.has(number) && !tone(exchange)) continue;
    draw(
      `mark ${tone(exchange)}`,
      span(number)[0],
      0,
      `#${number} ${exchange.verb} ${exchange.outcome}`,
    );
  }
  const label = resource.writes.slice(0, 5).map(({ verb, outcome }) => `${verb} ${outcome}`);
  const drawing = make("span", "track", ...shapes.values());
  return Object.assign(drawing, { role: "img", ariaLabel: label.join(", ") || "only read" });
}

/** @param {number} number */
function exchangeRow(number) {
  const exchange = data.exchanges[number - 1];
  const { at, verb, outcome, origin, faults } = exchange;
  const words = [outcome, writes.get(number)?.summary, origin === "miss" && "miss", ...faults];
  const told = make(
    tone(exchange) ? "b" : "span",
    tone(exchange),
    words.filter(Boolean).join(" · "),
  );
  const cells = [`#${number}`, clock(at), verb].map((text) => make("span", "", text));
  return link(number, ...cells, told);
}

/** @param {[Resource, number[]]} match */
function resourceRow([resource, numbers]) {
  const names = resource.label.split("/");
  const own = names.splice(names.at(-1) === "*" ? -2 : -1).join("/");
  const kind = resource.kind.replace(/^Microsoft\./i, "");
  const place = make("small", "quiet", names.length > 0 ? `${kind} in ${names.join("/")}` : kind);
  const name = make("span", "name", own, place);
  name.title = resource.id;
  const row = make("details", "resource", make("summary", "row", name, track(resource, numbers)));
  const list = row.appendChild(make("div", "exchanges"));
  row.addEventListener("toggle", () => fill(list, numbers, exchangeRow), { once: true });
  return row;
}

/**
 * Which exchanges of a resource hold `query`.
 * @param {string} query
 * @returns {(resource: Resource) => number[]}
 */
function searcher(query) {
  if (!query) return ({ exchanges }) => exchanges;
  lowerTexts ??= data.texts.map((text) => text.toLowerCase());
  const holds = lowerTexts.map((text) => text.includes(query));
  /** @param {number} number */
  const matches = (number) => {
    const { verb, method, url, outcome, origin, faults, parts } = data.exchanges[number - 1];
    const line = [verb, method, url, outcome, origin, ...faults].join(" ").toLowerCase();
    return line.includes(query) || parts.some((part) => holds[part]);
  };
  return ({ id, label, kind, exchanges }) =>
    `${id} ${label} ${kind}`.toLowerCase().includes(query) ? exchanges : exchanges.filter(matches);
}

function showResources() {
  const query = byId("search").value.trim().toLowerCase();
  const search = searcher(query);
  /** @param {number} number */
  const isProblem = (number) => cited.has(number) || tone(data.exchanges[number - 1]) !== "";
  const matches = data.resources
    .filter((it) => !it.startup || byId("startup").checked || query || it.exchanges.some(isProblem))
    .filter((it) => !byId("problems").checked || it.exchanges.some(isProblem))
    .map((it) => /** @type {[Resource, number[]]} */ ([it, search(it)]))
    .filter(([, numbers]) => numbers.length > 0);
  const total = matches.reduce((sum, [, numbers]) => sum + numbers.length, 0);
  byId("count").textContent = `${total} of ${data.exchanges.length} exchanges`;
  byId("resources").replaceChildren();
  fill(byId("resources"), matches, resourceRow);
}

/**
 * @param {string} title
 * @param {number[]} parts
 */
function half(title, parts) {
  const [headers, body] = parts.map((part) => data.texts[part]);
  const section = make("section", "", make("h3", "", title));
  if (headers) {
    section.append(
      make("details", "", make("summary", "quiet", "Headers"), make("pre", "", headers)),
    );
  }
  if (!body) return section;
  const text = section.appendChild(make("pre", "", body.slice(0, LONG_TEXT)));
  text.tabIndex = 0;
  if (body.length > LONG_TEXT) {
    const rest = section.appendChild(make("button", "", `Show all ${body.length} characters`));
    rest.onclick = () => {
      text.textContent = body;
      rest.remove();
      byId("exchange").focus({ preventScroll: true });
    };
  }
  return section;
}

function showExchange() {
  const number = Number(location.hash.slice(1));
  const exchange = data.exchanges[number - 1];
  if (!exchange) return;
  const { at, took, verb, method, url, outcome, origin, faults, parts } = exchange;
  const facts = make("p", "quiet", `At ${clock(at)}, took ${clock(took)}. Origin: ${origin}.`);
  if (faults.length > 0) facts.append(" ", make("b", "fault", `Changed by ${faults.join(", ")}.`));
  byId("exchange").replaceChildren(
    make("h2", "", `#${number} ${verb} ${owners.get(number)?.label}`),
    facts,
    make("pre", "", `${method} ${url}`),
    half("Request", parts.slice(0, 2)),
    half(`Response: ${outcome}`, parts.slice(2)),
  );
  for (const anchor of document.querySelectorAll("main a")) {
    anchor.ariaCurrent = anchor.getAttribute("href") === location.hash ? "true" : null;
  }
  const active = /** @type {HTMLElement} */ (document.activeElement);
  if (active.closest("main")) cameFrom = active;
  byId("exchange").focus();
  byId("exchange").scrollTop = 0;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.target === byId("search") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key === "Escape") {
    cameFrom?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const number = Number(location.hash.slice(1));
    const siblings = owners.get(number)?.exchanges ?? [1];
    const next = siblings[siblings.indexOf(number) + (event.key === "j" ? 1 : -1)];
    if (next) location.replace(`#${next}`);
  }
}

for (const place of [0, 1, 2, 3, 4].map((step) => (end * step) / 4)) {
  byId("axis").append(make("span", "", isTimed ? clock(place) : `#${Math.ceil(place)}`));
}
showFindings();
showResources();
showExchange();
for (const id of ["search", "problems", "startup"])
  byId(id).addEventListener("input", showResources);
addEventListener("hashchange", showExchange);
addEventListener("keydown", onKey);
