// An entrant's own page. It asks for their state again and again, and redraws what has changed.

import { figures, fill, html, panel, refill } from "../static/dom.js";
import { count, unitOf } from "../static/format.js";
import { nameOf } from "../static/links.js";
import "../static/scheme.js";
import { call, postFiles } from "./api.js";
import { practiceOutcome, refused, sending, submissionOutcome, withdrawal } from "./jobs.js";
import { insecurePage, signInPage } from "./sign-in.js";
import { localTime, outputLists, versionsPanel } from "./versions.js";

const BUSY_POLL_MS = 500;
const IDLE_POLL_MS = 5000;
const main = document.querySelector("main");
const status = document.getElementById("status");
main.classList.add("account");
status.classList.add("lost"); // This page shows a status only when the connection is lost.

/** Return an element with a method `show(data, draw)`, which redraws it only if `data` differs. */
function region(selector, attributes = {}) {
  let shown;
  const element = html(selector, attributes);
  element.show = (data, draw) => {
    if (shown !== (shown = JSON.stringify([data]))) fill(element, draw());
  };
  return element;
}

function dropZone(id, text, chosen) {
  function take(files) {
    if (files.length && !input.disabled) chosen([...files]);
    input.value = ""; // Choosing the same file again must count as a change.
  }
  const input = html("input", { id, type: "file", multiple: true, onchange: () => take(input.files) });
  const zone = html(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop(event) {
        zone.classList.remove("over");
        take(event.dataTransfer.files);
      },
    },
    input,
    text,
  );
  return Object.assign(zone, { input });
}

function heading(state, current, signOut) {
  const facts = [
    state.alias && ["The public pages show you as ", nameOf(state.alias), ". "],
    state.members.length > 0 && `${state.members.join("; ")}. `,
    html("button.link", { onclick: signOut }, "Sign out"),
  ];
  const deadline = state.deadline && localTime(state.deadline, { timeZoneName: "short" });
  return [
    html("div", html("h1", nameOf(state.name)), html("p.soft", facts)),
    figures([
      ["In play", current ? `Version ${current.version}` : "Nothing yet"],
      current && [`${unitOf(state.rules) === "game" ? "Games" : "Series"} left`, count(state.games_left)],
      deadline && ["Your deadline", deadline],
    ]),
  ];
}

function opponentOptions({ house, entrants }, selected) {
  const group = (label, kind, names) =>
    names.length > 0 &&
    html(
      "optgroup",
      { label },
      names.map((name) => {
        const value = `${kind}:${name}`;
        return html("option", { value, selected: value === selected }, name);
      }),
    );
  return [group("House bots", "house", house), group("Entrants", "entrant", entrants)];
}

function packageList() {
  const list = html("p.soft.small");
  async function load() {
    try {
      const { python, packages } = await call("packages");
      const names = Object.entries(packages).map((each) => each.join(" "));
      fill(list, `Python ${python}, with ${names.join(", ")}.`);
    } catch (error) {
      fill(list, error.message);
    }
  }
  const title = html("summary.soft.small", "Which packages can my bot import?");
  return html("details.packages", { ontoggle: load }, title, list);
}

function accountPage(state) {
  /** Jobs that the server does not know of: those being sent, and those that it refused. */
  const local = {};
  /** For each refusal, what the server had at the time. Any news from it replaces the refusal. */
  const refusedAt = new WeakMap();
  let timer;
  let chosenVersion = null;

  const top = region("div.heading");
  const closed = region("p.bad");
  const withdrawn = region("div", { id: "withdrawn", "aria-live": "polite" });
  const outcomes = {
    submission: region("div", { id: "submission", "aria-live": "polite" }),
    practice: region("div", { id: "practice", "aria-live": "polite" }),
  };
  const versions = region("div");
  const output = html("div.output");
  const opponent = region("select", { id: "opponent" });
  const outputVersion = region("select", {
    "aria-label": "Version",
    onchange() {
      chosenVersion = outputVersion.value;
      poll();
    },
  });
  const practiceRoute = () => `practice?${new URLSearchParams({ opponent: opponent.value })}`;
  const upload = (kind, route) => (files) =>
    start(kind, files[0].name, () => postFiles(route(), files, state.limits));
  const submitZone = dropZone(
    "submit-file",
    [
      html("strong", "Drop your bot here, or choose it"),
      html("span.soft.small", "A .py file, a notebook, a zip, or several files together"),
    ],
    upload("submission", () => "submit"),
  );
  const practiceZone = dropZone("practice-file", "Play a file…", upload("practice", practiceRoute));
  const playCurrent = html(
    "button",
    { onclick: () => start("practice", "", () => call(practiceRoute(), { method: "POST" })) },
    "Play my current bot",
  );
  const outputPanel = panel(
    null,
    html("div.heading", html("h2", "Faults and notes, for your eyes only"), outputVersion),
    output,
  );

  function restore(version) {
    const send = () => call(`versions/${version}/restore`, { method: "POST" });
    start("submission", `version ${version}`, send);
    outcomes.submission.scrollIntoView({ block: "center" });
  }

  /** Without this cookie the session is useless, so signing out needs no connection. */
  function signOut() {
    document.cookie = `${state.cookie}=; max-age=0; path=${location.pathname}`;
    leave();
    call("session", { method: "DELETE" }).catch(() => {});
  }

  function leave(remark) {
    clearTimeout(timer);
    status.textContent = "";
    if (element.isConnected) showSignIn(remark);
  }

  async function start(kind, label, send) {
    local[kind] = sending(label);
    draw();
    try {
      state = await send();
      delete local[kind];
    } catch (error) {
      local[kind] = refused(error);
    }
    poll();
  }

  function draw() {
    const current = state.versions.find((each) => each.current);
    const jobs = { ...state.jobs, ...local };
    const busy = (kind) => ["sending", "running"].includes(jobs[kind]?.state);
    const { name, alias, members, deadline, games_left: left } = state;
    top.show([name, alias, members, deadline, left, current], () => heading(state, current, signOut));
    closed.show(state.why_closed, () => state.why_closed);
    withdrawn.show(state.versions[0], () => withdrawal(state.versions));
    outcomes.submission.show([jobs.submission, current, state.closed], () =>
      submissionOutcome(jobs.submission, state, current),
    );
    outcomes.practice.show(jobs.practice, () => practiceOutcome(jobs.practice, unitOf(state.rules)));
    versions.show([state.versions, state.closed, alias, name], () => versionsPanel(state, restore));
    opponent.show(state.opponents, () => opponentOptions(state.opponents, opponent.value || "house:simple"));
    outputVersion.show(state.versions.length, () => {
      chosenVersion = null;
      return state.versions.map(({ version }) => html("option", { value: version }, `Version ${version}`));
    });
    submitZone.input.disabled = state.closed;
    practiceZone.input.disabled = busy("practice");
    playCurrent.disabled = busy("practice") || !current || current.kind === "remote";
    outputPanel.hidden = !state.versions.length;
    return busy("submission") || busy("practice");
  }

  function dropOldRefusals() {
    for (const [kind, job] of Object.entries(local)) {
      if (job.state !== "failed") continue;
      const news = JSON.stringify([state.jobs[kind], state.versions]);
      if (!refusedAt.has(job)) refusedAt.set(job, news);
      else if (refusedAt.get(job) !== news) delete local[kind];
    }
  }

  async function poll() {
    let busy = false;
    try {
      state = await call("state");
      dropOldRefusals();
      busy = draw();
      const version = chosenVersion ?? state.versions[0]?.version;
      const found = version && (await call(`versions/${version}`));
      const opened = [...output.querySelectorAll("[open]")].map((each) => each.id);
      if (found) refill(output, outputLists(found, opened));
      status.textContent = "";
    } catch (error) {
      if (error.status === 401 || error.status === 403) return leave(error.message);
      if (!element.isConnected) return;
      status.textContent = "No connection";
      draw();
    }
    clearTimeout(timer);
    if (element.isConnected) timer = setTimeout(poll, busy ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  const practicePanel = panel(
    "Practice match",
    html("p.soft", "It is unrated, only you can see it, and it does not replace your bot."),
    html(
      "div.controls",
      html("label", html("span.soft.small", "Opponent"), opponent),
      playCurrent,
      practiceZone,
    ),
    outcomes.practice,
  );
  const submitPanel = panel(
    "Submit a new version",
    closed,
    submitZone,
    outcomes.submission,
    packageList(),
  );
  const element = html(
    "div.stack",
    top,
    withdrawn,
    html("div.columns", html("div.stack", submitPanel, practicePanel), versions),
    outputPanel,
  );
  fill(main, element);
  draw();
  poll();
}

function showSignIn(remark) {
  fill(main, isSecureContext ? signInPage(accountPage, remark) : insecurePage());
}

// Otherwise the browser would leave the page to show a file that is dropped beside its zone.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

try {
  accountPage(await call("state"));
} catch (error) {
  if (error.insecure) fill(main, insecurePage(error.https_port));
  else showSignIn(error.status === 401 ? "" : error.message);
}
