// Searches the findings, and shows one page of them. Users' text reaches the page through text nodes only.
"use strict";
const PAGE_SIZE = 100;
const element = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");

const data = JSON.parse(element("data").textContent);
const lowerAdvice = data.advice.map((advice) => advice.toLowerCase());
const findings = data.rows.map(([status, tenant, container, entity, key, id, newId, advice, detail]) => (
  { status, tenant, container, entity, key, id, newId, advice, detail }
));
let matches = findings;
let first = 0;

function holds(finding, word) {
  const { status, tenant, container, entity, key, id, newId, detail } = finding;
  finding.text ??= [status, tenant, container, entity, key, id, newId, detail].join(" ").toLowerCase();
  return finding.text.includes(word) || lowerAdvice[finding.advice].includes(word);
}

function addRow(finding) {
  const row = element("rows").insertRow();
  const key = Object.assign(document.createElement("i"), { className: "key " + finding.status });
  row.insertCell().append(key, finding.status);
  row.insertCell().append([finding.tenant, finding.container, finding.entity, finding.key].filter(Boolean).join(" · "));
  for (const id of [finding.id, finding.newId]) {
    Object.assign(row.insertCell(), { className: "id", textContent: id });
  }
  row.insertCell().append(data.advice[finding.advice], finding.detail && ` (${finding.detail})`);
}

function show(from) {
  first = from;
  const page = matches.slice(first, first + PAGE_SIZE);
  element("rows").replaceChildren();
  page.forEach(addRow);
  element("previous").disabled = first === 0;
  element("next").disabled = first + PAGE_SIZE >= matches.length;
  element("shown").textContent = page.length === 0
    ? "None"
    : `${number(first + 1)} to ${number(first + page.length)} of ${number(matches.length)}`;
}

function search() {
  const words = element("search").value.toLowerCase().split(" ").filter(Boolean);
  const status = element("status").value;
  matches = findings.filter((finding) => (
    (status === "" || finding.status === status) && words.every((word) => holds(finding, word))
  ));
  show(0);
}

for (const status of new Set(findings.map((finding) => finding.status))) {
  element("status").add(new Option(status));
}
element("search").addEventListener("input", search);
element("status").addEventListener("change", search);
element("previous").addEventListener("click", () => show(first - PAGE_SIZE));
element("next").addEventListener("click", () => show(first + PAGE_SIZE));
search();
