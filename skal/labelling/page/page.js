// The labelling page. It keeps no answers: each is sent at once, and the reply says what to show.
// Users' text only ever becomes text nodes, through h() and replaceChildren().

const SVG_TAGS = new Set(["svg", "line", "polyline", "circle", "text"]);
const PARAGRAPH = /(\S+\s+){4}|.{40}/; // a cell that gets the whole width
const PAGE = 30; // past answers
const BARS = 8;
const WAITING = "Waiting for skal…";
const TALLEST = 480; // pixels
const WORDING = {
  classes: { one: "class", first: "Type the first class", ask: (target) => `Which ${target}?` },
  numbers: { first: "Type a number", ask: (target) => `What is its ${target}?` },
  tags: { one: "tag", first: "Type the first tag", ask: () => "Which tags? Choose all that apply." },
};

function h(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(Boolean));
  return node;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const span = (from, to) => ({ left: `${100 * from}%`, width: `${100 * (to - from)}%` });
const folded = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ").trim();
const breakable = (name) => name.split(/(?<=[_/.])/).flatMap((part) => [part, h("wbr")]);
const button = (text, onclick, key) =>
  h("button", { type: "button", onclick }, key && h("kbd", {}, key), text);

// The row

function cells(fields) {
  const cell = ([name, text]) =>
    h(
      "div",
      { class: PARAGRAPH.test(text.slice(0, 200)) || fields.length === 1 ? "long" : "short" },
      h("dt", {}, name),
      h("dd", { dir: "auto" }, text),
    );
  return h("dl", {}, fields.map(cell));
}

function picture(source) {
  const enlarge = ({ target }) => target.classList.toggle("tiny", target.naturalHeight < 128);
  return h("img", { src: source, alt: "The picture to label", onload: enlarge });
}

function rowView(row) {
  return [
    row.pictures.length > 0 && h("div", { class: "pictures" }, row.pictures.map(picture)),
    ...row.problems.map((problem) => h("p", { class: "warning" }, problem)),
    cells(row.fields),
    row.folded.length > 0 &&
      h("details", {}, h("summary", {}, "More numbers"), cells(row.folded)),
  ];
}

function heading(row, question, nDoubts) {
  const title = h("h2", {}, `Row ${row.number}`);
  if (row.audit) return [title, h("span", { class: "tag" }, "Audit: held out, so no hints")];
  if (!row.earlier) return [title, h("span", { class: "muted" }, question)];
  const { label, views } = row.earlier;
  const said = views.map(([who, view]) => `${who}: ${view}`).join(" · ");
  const tag = nDoubts === null ? "Editing" : `Second look, ${nDoubts + 1} to go`;
  return [title, h("span", { class: "tag" }, tag), said || (label ? `Now: ${label}` : "Skipped")];
}

// Progress

function chart(title, points, { level, first, last, top }) {
  const [width, height, margin] = [260, 70, 5];
  const [from, to] = [points[0][0], points.at(-1)[0]];
  const highest = Math.max(2 * (level ?? 0), ...points.map(([, y]) => y)) || 1;
  const x = (value) => margin + (width - 2 * margin) * (to > from ? (value - from) / (to - from) : 1);
  const y = (value) => height - margin - ((height - 2 * margin) * value) / highest;
  const rule = (at, kind) => h("line", { x1: 0, x2: width, y1: y(at), y2: y(at), class: kind });
  const picture = h(
    "svg",
    { viewBox: `0 0 ${width} ${height + 12}`, role: "img", "aria-label": title },
    rule(0, "axis"),
    level && rule(level, "level"),
    h("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
    h("circle", { cx: x(to), cy: y(points.at(-1)[1]), r: 3 }),
    h("text", { x: 0, y: height + 10 }, first),
    h("text", { x: width, y: height + 10, "text-anchor": "end" }, last),
  );
  return h("figure", {}, h("figcaption", {}, title, h("b", {}, top)), picture);
}

function bar(name, text, ...marks) {
  const track = h("span", { class: "track" }, marks);
  return h("div", { class: "bar" }, h("span", { title: name }, name), track, h("span", {}, text));
}

function columns(title, note, counts) {
  const most = Math.max(1, ...counts.map(([, n]) => n));
  const column = ([name, n]) => h("i", { title: name, style: { height: percent(n / most) } });
  return h(
    "figure",
    {},
    h("figcaption", {}, title, h("b", {}, note)),
    h("div", { class: "columns", role: "img", "aria-label": note }, counts.map(column)),
  );
}

function histogram([low, median, high], counts) {
  return columns(`${low} to ${high}`, `median ${median}`, counts.map((n) => [`${n}`, n]));
}

function countBars(counts, kind) {
  const sorted = [...counts].sort((a, b) => b[1] - a[1]);
  const most = Math.max(1, sorted[0]?.[1] ?? 0);
  if (sorted.length <= BARS) {
    return sorted.map(([name, n]) => bar(name, `${n}`, h("i", { style: span(0, n / most) })));
  }
  const named = sorted.map(([name, n]) => [`${name}: ${n}`, n]);
  return [columns(`${sorted.length} ${kind}`, `${sorted.at(-1)[1]} to ${most} each`, named)];
}

function auditBars({ shares, recall }) {
  const interval = (name, [value, low, high]) =>
    bar(
      name,
      percent(value),
      h("i", { class: "interval", style: span(low, high) }),
      h("i", { class: "mark", style: { left: percent(value) } }),
    );
  const weakest = [...recall].sort((a, b) => a[1][0] - b[1][0]).slice(0, BARS);
  return [
    ...shares.map(([name, estimate]) => interval(name, estimate)),
    recall.length > 0 &&
      h("p", { class: "muted" }, weakest.length < recall.length ? "Lowest recalls" : "Recall"),
    ...weakest.map(([name, estimate]) => interval(name, estimate)),
  ];
}

function progressView({ total, counts, advice, settled, gains, enough, found, ...rest }, kind) {
  const gainPoints = gains.map(([count, gain]) => [Math.log(count), gain]);
  return [
    h("h2", {}, `${total.toLocaleString()} label${total === 1 ? "" : "s"}`),
    ...countBars(counts, kind),
    rest.spread.length > 0 && histogram(rest.spread, rest.histogram),
    found.length > 1 &&
      chart("Found", [...found.entries()], {
        first: "0",
        last: `${found.length - 1} read`,
        top: `${found.at(-1)}`,
      }),
    gains.length > 0 &&
      chart("Gain from the last doubling", gainPoints, {
        level: enough,
        first: gains.length > 1 ? `${gains[0][0]}` : "",
        last: `${gains.at(-1)[0]} labels`,
        top: `${(100 * gains.at(-1)[1]).toFixed(1)} points`,
      }),
    advice && h("p", { class: settled ? "settled" : "advice" }, advice),
    ...(rest.audit ? [h("p", {}, rest.accuracy), ...auditBars(rest.audit)] : []),
    ...rest.warnings.map((warning) => h("p", { class: "warning" }, warning)),
  ];
}

// The page

export function mount(parent, send, { alone = false } = {}) {
  const state = { row: null, kind: "classes", words: [], undoable: null, doubts: null, limit: PAGE };
  let [options, selected, busy, timer] = [[], 0, false, null];
  let chosen = new Set(); // the row's tags, until they are saved

  const title = h("header", {}, "Loading…");
  const content = h("article", { tabindex: 0, "aria-label": "The row" });
  const choices = h("div", { class: "choices" });
  const listId = `skal-${Math.random().toString(36).slice(2)}`;
  const list = h("ul", { id: listId, role: "listbox", "aria-label": "Matches" });
  const search = h("input", {
    class: "search",
    role: "combobox",
    "aria-controls": listId,
    autocomplete: "off",
    spellcheck: "false",
    maxlength: 500,
    oninput: () => offer(),
    onkeydown: onSearchKey,
    onblur: () => search.value || offer([]),
  });
  const save = button("Save", submit, "↵");
  const noTags = button("No tags", () => label([]), "-");
  const skip = button("Skip", pass);
  const undo = button("Undo", takeBack, "←");
  const audit = button("Audit", () => act({ action: "audit" }));
  const status = h("p", { class: "status", role: "status" });
  const progress = h("section", { class: "figures", "aria-label": "Progress" });
  const history = h("ol");
  const filter = h("input", {
    "aria-label": "Filter the answers",
    placeholder: "Filter",
    oninput: () => listAnswers(PAGE),
  });
  const more = button("Show more", () => listAnswers(state.limit + 3 * PAGE));
  const actions = h(
    "div",
    { class: "actions" },
    save,
    noTags,
    skip,
    undo,
    button("Second look", review, "?"),
    audit,
    alone && button("Finish", () => act({ action: "finish" })),
  );
  const answers = h("header", {}, h("h2", {}, "Answers"), filter);
  const root = h(
    "div",
    { class: "skal", tabindex: 0, "data-lm-suppress-shortcuts": "true", onkeydown: onKey },
    h("main", {}, title, content, choices, h("div", { class: "finder" }, search, list), actions, status),
    h("aside", {}, progress, h("section", { class: "answers" }, answers, h("div", {}, history, more))),
  );
  parent.append(root);

  // One request at a time, so that a key pressed twice cannot label a row that nobody has seen.
  async function act(message) {
    if (busy) return null;
    busy = true;
    root.setAttribute("aria-busy", "true");
    const slow = setTimeout(() => tell(WAITING), 3000);
    const reply = await send({ ...message, filter: filter.value, limit: state.limit });
    clearTimeout(slow);
    if (status.textContent === WAITING) tell("");
    busy = false;
    show(reply);
    root.removeAttribute("aria-busy");
    return reply;
  }

  function show(reply) {
    if (reply.error || reply.notice) tell(reply.error ?? reply.notice, Boolean(reply.error));
    for (const name of ["kind", "words", "target", "undoable"]) {
      if (name in reply) state[name] = reply[name];
    }
    undo.disabled = !state.undoable;
    if (reply.finished) {
      clearTimeout(timer);
      fill(root, h("main", {}, h("h2", {}, "Finished"), "Every answer is saved. You can close this tab."));
    }
    if (reply.meant) offer([{ name: reply.meant, hint: "Did you mean" }, newWord()]);
    if (reply.row !== undefined) showRow(reply.row);
    if (reply.progress) showProgress(reply.progress);
    if (reply.history) showHistory(reply);
  }

  function tell(text, isError = false) {
    fill(status, text).classList.toggle("warning", isError);
  }

  function showRow(row) {
    const hadFocus = root.contains(document.activeElement);
    state.row = row;
    search.value = "";
    chosen = new Set(state.kind === "tags" ? row?.earlier?.words : []);
    const { first, ask } = WORDING[state.kind];
    for (const node of [search, skip, save, noTags]) node.disabled = !row;
    save.hidden = state.kind === "classes";
    noTags.hidden = state.kind !== "tags";
    search.ariaLabel = search.placeholder = state.words.length
      ? `Type to search ${state.words.length} ${state.kind}, or to add one`
      : first;
    offer([]);
    fill(title, row ? heading(row, ask(state.target), state.doubts?.length ?? null) : "No row is left to label.");
    fill(content, row ? rowView(row) : []).scrollTop = 0;
    // The box only ever grows, so that the buttons stay under the pointer.
    const height = row?.pictures.length ? TALLEST : Math.min(content.scrollHeight + 2, TALLEST);
    if (height > content.offsetHeight) content.style.flexBasis = `${height}px`;
    fill(choices, row?.choices.map(choice) ?? [], row?.hint && h("p", { class: "muted" }, row.hint));
    showChosen();
    fill(skip, h("kbd", {}, "→"), row?.earlier ? "Keep" : "Skip");
    if (hadFocus) root.focus({ preventScroll: true });
  }

  function choice({ key, name, chance }) {
    const node = button(h("span", { title: name }, breakable(name)), () => choose(name), key);
    node.value = name;
    node.classList.toggle("current", state.kind === "classes" && name === state.row.earlier?.label);
    if (chance !== null) {
      node.append(h("small", {}, percent(chance)), h("i", { style: span(0, chance) }));
    }
    return node;
  }

  // Every chosen tag has a button, so that it can be seen and dropped.
  function showChosen() {
    if (state.kind !== "tags") return;
    const shown = [...choices.children].map((node) => node.value);
    const others = [...chosen].filter((name) => !shown.includes(name));
    choices.append(...others.map((name) => choice({ name, chance: null })));
    for (const node of choices.children) node.setAttribute("aria-pressed", chosen.has(node.value));
  }

  function showProgress(figures) {
    fill(progress, progressView(figures, state.kind));
    const [done, wanted] = figures.audited;
    fill(audit, done < wanted ? `Stop the audit (${done} of ${wanted})` : "Audit 50 rows");
    clearTimeout(timer);
    if (figures.current) return;
    timer = setTimeout(async () => {
      const reply = await send({ action: "progress" });
      if (reply.progress && root.isConnected) showProgress(reply.progress);
    }, 500);
  }

  function showHistory(reply) {
    const entry = ({ position, number, label, summary, disputed }) => {
      const text = [
        h("b", { class: disputed && "warning" }, label ?? "skipped"),
        h("span", { dir: "auto" }, summary),
      ];
      const open = () => ((state.doubts = null), act({ action: "open", position }));
      return h("li", {}, h("button", { type: "button", title: `Row ${number}`, onclick: open }, text));
    };
    fill(history, reply.history.map(entry));
    more.hidden = !reply.more;
  }

  async function listAnswers(limit) {
    const wanted = filter.value;
    const reply = await send({ action: "history", filter: wanted, limit: (state.limit = limit) });
    if (wanted === filter.value) show(reply);
  }

  // A class is the answer at once. A tag joins the others, or leaves them.
  function choose(name) {
    if (state.kind !== "tags") return label(name);
    if (!busy && !chosen.delete(name)) chosen.add(name);
    showChosen();
  }

  async function take({ name, isNew = false }) {
    if (state.kind !== "tags") return label(name, isNew);
    const typed = state.words.includes(name)
      ? [name]
      : (await act({ action: "words", label: name, new: isNew }))?.typed;
    if (!typed) return;
    if (!typed.length) return label([]);
    for (const word of typed) chosen.add(word);
    showChosen();
    search.value = "";
    offer([]);
    root.focus({ preventScroll: true });
  }

  // Enter alone never says "no tags", or pressing it twice would.
  function submit() {
    if (!state.row || busy) return;
    if (state.kind === "numbers") label(search.value);
    else if (search.value.trim()) take(matches()[0]);
    else if (chosen.size) label([...chosen], true);
    else tell("Choose the row's tags, or press - if it has none.");
  }

  async function label(name, isNew = false) {
    const { position, earlier } = state.row;
    const action = earlier ? "change" : "answer";
    const reply = await act({ action, position, label: name, new: isNew });
    if (reply?.notice) nextDoubt();
  }

  async function pass() {
    if (!state.row || busy) return;
    if (!state.row.earlier) await act({ action: "skip", position: state.row.position });
    else if (state.doubts?.length) nextDoubt();
    else leave();
  }

  function takeBack() {
    state.doubts = null;
    act({ action: "undo", id: state.undoable });
  }

  function leave() {
    state.doubts = null;
    act({ action: "next" });
  }

  async function review() {
    tell("Looking for labels that the model doubts…");
    const reply = await act({ action: "doubts" });
    if (!reply?.doubts) return;
    state.doubts = reply.doubts;
    tell(reply.doubts.length ? "Choose each row's label again. Esc goes back." : "No label is in doubt.");
    nextDoubt();
  }

  function nextDoubt() {
    if (state.doubts?.length) act({ action: "open", position: state.doubts.shift() });
    else state.doubts = null;
  }

  // The search box

  const newWord = () => ({ name: search.value.trim(), hint: `New ${WORDING[state.kind].one}`, isNew: true });

  function matches() {
    if (state.kind === "numbers") return [];
    const typed = folded(search.value);
    const rank = (name) => (folded(name) === typed ? 0 : folded(name).startsWith(typed) ? 1 : 2);
    const found = state.words
      .filter((name) => typed.split(" ").every((word) => folded(name).includes(word)))
      .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b))
      .map((name) => ({ name }));
    const { name, hint } = newWord();
    if (!name || state.words.includes(name)) return found;
    // With nothing else on offer, skal looks for a slip first.
    return [...found, { name, hint, isNew: found.length > 0 }];
  }

  function offer(offered = matches(), index = 0) {
    [options, selected] = [offered, index];
    const option = ({ name, hint, isNew }, at) => {
      const onmousedown = (event) => (event.preventDefault(), take({ name, isNew }));
      const attributes = { id: `${listId}-${at}`, role: "option", "aria-selected": `${at === index}` };
      return h("li", { ...attributes, onmousedown }, hint && h("small", {}, `${hint} `), name);
    };
    fill(list, options.map(option)).children[index]?.scrollIntoView({ block: "nearest" });
    search.setAttribute("aria-expanded", options.length > 0);
    search.setAttribute("aria-activedescendant", options.length ? `${listId}-${index}` : "");
  }

  function onSearchKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !options.length) offer();
    else if (step) offer(options, (selected + step + options.length) % options.length);
    else if (event.key !== "Enter" || event.isComposing || event.repeat) return;
    else if (options.length) take(options[selected]);
    else if (!save.hidden) submit();
    event.preventDefault();
  }

  function onKey(event) {
    event.stopPropagation(); // a notebook has its own uses for these keys
    const { key, target } = event;
    if (key === "Escape") {
      if (target.tagName !== "INPUT" && state.row?.earlier) leave();
      search.value = "";
      offer([]);
      root.focus();
    }
    if (target.tagName === "INPUT" || event.ctrlKey || event.metaKey || event.altKey) return;
    const keyed = state.row?.choices.find((one) => one.key === key);
    const isControl = target.closest("button, summary") && !choices.contains(target);
    const scroll = (by) => () => content.scrollBy(0, by);
    const command = keyed
      ? () => choose(keyed.name)
      : {
          ArrowRight: pass,
          ArrowLeft: takeBack,
          ArrowDown: scroll(80),
          ArrowUp: scroll(-80),
          Enter: !save.hidden && !isControl && submit,
          "-": !noTags.hidden && (() => noTags.click()),
          "?": review,
          "/": () => (search.focus(), offer()),
        }[key];
    if (command) {
      event.preventDefault();
      if (!event.repeat || key === "ArrowDown" || key === "ArrowUp") command();
    } else if (/^\S$/u.test(key)) {
      search.focus(); // where the key then lands
    }
  }

  if (alone) {
    root.focus();
    // A click on the margin must not leave the keys dead.
    document.addEventListener("keydown", onKey);
  }
  act({ action: "next" });
  return () => clearTimeout(timer);
}

// In a notebook, anywidget calls this for each view.
export default {
  render({ model, el }) {
    const waiting = new Map();
    const receive = ({ ticket, reply }) => {
      waiting.get(ticket)?.(reply);
      waiting.delete(ticket);
    };
    model.on("msg:custom", receive);
    const send = (message) =>
      new Promise((resolve) => {
        const ticket = Math.random();
        waiting.set(ticket, resolve);
        model.send({ ticket, message });
      });
    const stop = mount(el, send);
    return () => (stop(), model.off("msg:custom", receive));
  },
};
