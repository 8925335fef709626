// The teacher's offline page from `upcard grade`: the spread of marks, and who needs a look.

import "./scheme.js";
import { figures, fill, html, panel, table } from "./dom.js";
import { count, plural, skillPercent } from "./format.js";
import { nameOf } from "./links.js";
import { report } from "./source.js";

const BINS = 10;
const { students, full_marks: fullMarks } = report;
const benchmarks = Object.keys(report.marks);
const graded = students.filter((student) => Object.keys(student.results).length > 0);

/** Draw how many of the values lie in each tenth of the range from 0 to `most`. */
function spread(title, values, most, unit) {
  const binOf = (value) => Math.max(0, Math.min(BINS - 1, Math.floor((BINS * value) / most)));
  const counts = Array(BINS).fill(0);
  for (const value of values) counts[binOf(value)] += 1;
  const edge = (bin) => Number(((most * bin) / BINS).toFixed(1));
  const rows = counts.map((students, bin) =>
    html(
      "li",
      html("span.label", `${edge(bin)} to ${edge(bin + 1)}${unit}`),
      html(
        "span.track",
        { "aria-hidden": "true" },
        students > 0 &&
          html("i.good", { "--from": "0%", "--size": `${(100 * students) / Math.max(...counts)}%` }),
      ),
      html("span.value", count(students)),
    ),
  );
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const shown = (value) => `${value.toFixed(1)}${unit}`;
  return panel(
    title,
    figures([
      ["Lowest", shown(sorted[0])],
      ["Median", shown(middle)],
      ["Highest", shown(sorted.at(-1))],
    ]),
    html("div.analysis", html("ul.bar-rows", rows.reverse())),
  );
}

function spreads() {
  if (!graded.length) return [];
  const marks = graded.map((student) => student.mark);
  if (fullMarks) return spread(`Marks, of ${fullMarks}`, marks, fullMarks, "");
  const skill = (name) => (student) =>
    100 * Math.max(0, Math.min(1, student.results[name].skill_score));
  return benchmarks.map((name) => spread(`Skill against ${name}`, graded.map(skill(name)), 100, "%"));
}

function link(student) {
  const href = student.feedback.split("/").map(encodeURIComponent).join("/");
  return html("a.name", { href }, nameOf(student.name));
}

const studentColumns = [
  ["Student", "", link],
  ...(fullMarks ? [["Mark", ".number", (student) => student.mark?.toFixed(1) ?? "–"]] : []),
];

function needALook() {
  const found = students.filter((student) => student.flags.length || student.remark);
  const why = (student) => [
    html("b", student.flags.join("; ")),
    [student.reason, student.remark].map((text) => text && html("p.small.soft", text)),
  ];
  return panel(
    `Need a look: ${count(found.length)}`,
    found.length > 0 && table("", [...studentColumns, ["Why", ".names", why]], found),
    found.some((student) => student.plays_like) &&
      html(
        "p.soft.small",
        "Two students who wrote the same simple strategy also play alike, so “plays like” is a " +
          "reason to read the code, and no proof of copying. Students are not shown it.",
      ),
  );
}

function everyone() {
  const skill = (name) => (student) =>
    student.results[name] ? skillPercent(student.results[name].skill_score) : "–";
  const scores = benchmarks.map((name) => [name, ".number", skill(name)]);
  return panel("Everyone", table("", [...studentColumns, ...scores], students));
}

const facts = [
  `${plural(students.length, "student")}, ${count(graded.length)} graded`,
  `${plural(report.conditions.games, "game")} against ${benchmarks.join(" and ")}`,
  `rules: ${report.conditions.rules}`,
];
fill(document.querySelector(".top nav"), html("a", { href: "#/" }, "For the teacher"));
document.title = "The class · Upcard";
fill(
  document.querySelector("main"),
  html(
    "div.stack",
    html("div", html("h1", "The class"), html("p.soft", facts.join(" · "))),
    spreads(),
    needALook(),
    everyone(),
  ),
);
