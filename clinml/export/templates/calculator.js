// The calculator's form.
const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("settings").textContent);
const form = document.querySelector("form");
const riskText = (risk) => (model.is_score ? String(Number(risk.toFixed(2))) : risk < 0.001 ? "under 0.1%" : risk > 0.999 ? "over 99.9%" : (100 * risk).toFixed(1) + "%");
const unitOf = (field) => field.units[byId("unit-" + field.position)?.selectedIndex ?? 0];
const isOutside = (field, value) => field.units.length && (value < field.training[0] || value > field.training[1]);
let numbers;

// The value in the model's unit, or NaN for an empty field. A value in doubt throws a RangeError.
function readField(field, age) {
  const control = byId("value-" + field.position);
  if (field.categories.length) return control.selectedIndex > 0 ? control.selectedIndex - 1 : NaN;
  const read = readCell(field, control.value, unitOf(field), age, model);
  const tick = byId("true-" + field.position);
  tick.parentElement.hidden = read.verdict !== "STRAY_CODE";
  if (read.verdict === "VALUE" || (read.verdict === "STRAY_CODE" && tick.checked)) return read.value;
  if (!(read.verdict in model.refusals)) return NaN;
  const facts = { ...read, text: control.value.trim(), unit: read.unit?.label, other: read.other?.label, bounds: "" };
  throw new RangeError(model.refusals[read.verdict].replace(/\{(\w+)\}/g, (_, name) => facts[name]));
}

// A tick vouches for one number.
function forgetTick(control) {
  const tick = control.id.startsWith("true-") ? null : byId(control.id.replace(/^\w+-/, "true-"));
  if (tick?.type !== "checkbox") return;
  tick.checked = false;
  tick.parentElement.hidden = true;
}

function showProblem(field, message) {
  byId("problem-" + field.position).textContent = message;
  byId("value-" + field.position).setAttribute("aria-invalid", Boolean(message));
}

function readRow() {
  const row = Array(model.inputs).fill(NaN);
  const refused = [];
  const ageFirst = [...model.fields].sort((a, b) => (b.position === model.age) - (a.position === model.age));
  for (const field of ageFirst) {
    showProblem(field, "");
    try {
      row[field.position] = readField(field, row[model.age] ?? NaN);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      showProblem(field, error.message);
      refused.push(field.label);
    }
  }
  return { row, refused };
}

// Other tests were moved to the other system of units, and this value would be ordinary there too.
function hasDoubtfulUnit(field, row) {
  const hasChoice = (each) => unitOf(each)?.counterpart && !Number.isNaN(row[each.position]);
  const own = unitOf(field);
  if (!hasChoice(field) || own !== field.units[0]) return false;
  const other = field.units.find((each) => each.name === own.counterpart);
  const moved = model.fields.filter((each) => hasChoice(each) && unitOf(each) !== each.units[0]);
  const asOther = ((row[field.position] - own.offset) / own.factor) * other.factor + other.offset;
  return moved.some((each) => unitOf(each).is_si === other.is_si) && !isOutside(field, asOther);
}

function notesOn(row, risks) {
  const named = (heading, test) => {
    const labels = model.fields.filter((field) => test(field, row[field.position])).map((field) => field.label);
    return labels.length ? [`${heading}: ${labels.join(", ")}.`] : [];
  };
  return [
    ...model.questions.slice(1).map((asked, at) => `The ${model.chances_add_up ? "chance" : "risk"}${asked} is ${riskText(risks[at + 1])}.`),
    ...named("SI and conventional units are mixed here, so check the unit", (field) => hasDoubtfulUnit(field, row)),
    ...named("Outside the range that the model is for, so check the value and its unit", isOutside),
    ...named("Not entered, so the risk is less sure", (field, value) => Number.isNaN(value)),
  ];
}

function pointsOf(values) {
  const scored = model.fields.filter((field) => field.position in model.parts);
  const parts = scored.map((field) => `${field.label} ${values[model.parts[field.position]][0]}`);
  return parts.length ? [`Points: ${parts.join(", ")}.`] : [];
}

// The SI switch. It changes units and never numbers, and asks first about those that are already typed.
const switchable = model.fields.filter((field) => field.units[0]?.counterpart);
const isTyped = (field) => byId("value-" + field.position).value.trim() !== "";
const isAsking = () => byId("question")?.hidden === false;
const inOtherSystem = () => switchable.filter((field) => unitOf(field).is_si !== byId("si").checked);

function switchUnits(fields) {
  for (const field of fields) {
    const at = field.units.findIndex((unit) => unit.counterpart && unit.is_si === byId("si").checked);
    byId("unit-" + field.position).selectedIndex = at;
    forgetTick(byId("unit-" + field.position));
    showProblem(field, "");
  }
  byId("question").hidden = true;
  forgetResult();
}

function chooseSystem() {
  const typed = inOtherSystem().filter(isTyped);
  if (!typed.length) return switchUnits(inOtherSystem());
  const values = typed.map((field) => `${field.label} ${byId("value-" + field.position).value}`).join(", ");
  const system = byId("si").checked ? "SI" : "conventional";
  byId("question").firstElementChild.textContent = `You have already typed ${values}. Are those numbers in ${system} units?`;
  byId("question").hidden = false;
}

function intervalText([low, high]) {
  const spans = low < model.threshold && model.threshold <= high;
  const close = spans ? " That spans the threshold, so the decision is a close one." : "";
  return `Its 95% interval, for the uncertainty of fitting, is ${riskText(low)} to ${riskText(high)}.${close}`;
}

function forgetResult() {
  byId("result").hidden = true;
  delete byId("result").dataset.risk;
  byId("refusal").textContent = "";
}

function refuse(message) {
  byId("refusal").textContent = message;
  byId("refusal").scrollIntoView({ block: "nearest" });
}

function calculate() {
  forgetResult();
  if (isAsking()) return refuse("First, say which units the typed numbers are in.");
  const { row, refused } = readRow();
  if (refused.length) return refuse(`No risk is given. Check: ${refused.join(", ")}.`);
  const given = count(row, (value) => !Number.isNaN(value));
  if (given < model.fewest) {
    return refuse(`A risk needs at least ${model.fewest} of the ${model.fields.length} inputs, and there are ${given}.`);
  }
  const values = evaluate(model.nodes, numbers, row);
  const risks = model.risks.map((at) => values[at][0]);
  if (!risks.every(Number.isFinite)) return refuse("No risk can be computed from these values. Check them.");
  const result = byId("result");
  const side = Number(risks[0] >= model.threshold);
  result.className = side ? "positive" : "negative";
  result.dataset.risk = risks[0];
  const total = model.points === null ? null : Number(values[model.points][0].toFixed(2));
  const points = total === null ? "" : ` (${total} point${total === 1 ? "" : "s"})`;
  byId("whose").textContent = [byId("reference").value.trim(), new Date().toLocaleDateString("sv")].filter(Boolean).join(" · ");
  byId("verdict").textContent = `${model.risk_name}: ${riskText(risks[0])}${points}. ${model.decisions[side]}`;
  byId("next").textContent = model.next_steps[side];
  byId("interval").textContent = model.interval === null ? "" : intervalText(values[model.interval]);
  const items = [...pointsOf(values), ...notesOn(row, risks)].map((note) => Object.assign(document.createElement("li"), { textContent: note }));
  byId("notes").replaceChildren(...items);
  result.hidden = false;
  result.scrollIntoView({ block: "nearest" });
}

form.addEventListener("input", (event) => {
  forgetTick(event.target);
  forgetResult();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  calculate();
});
if (switchable.length) {
  const inSi = count(switchable, (field) => unitOf(field).is_si);
  byId("si").checked = inSi === switchable.length;
  byId("conventional").checked = inSi === 0;
  byId("system").addEventListener("change", chooseSystem);
  byId("relabel").addEventListener("click", () => switchUnits(inOtherSystem()));
  byId("leave").addEventListener("click", () => switchUnits(inOtherSystem().filter((field) => !isTyped(field))));
}
// Tab passes over the units. One can be typed after its number.
for (const picker of document.querySelectorAll("select.unit")) picker.tabIndex = -1;
byId("print").addEventListener("click", () => print());
byId("clear").addEventListener("click", () => {
  for (const field of model.fields) {
    byId("value-" + field.position).value = "";
    forgetTick(byId("value-" + field.position));
    showProblem(field, "");
  }
  byId("reference").value = "";
  if (isAsking()) switchUnits(inOtherSystem());
  forgetResult();
  scrollTo(0, 0);
});
unpack(byId("numbers").textContent).then(
  (unpacked) => {
    numbers = unpacked;
    form.querySelector("[type=submit]").disabled = false;
  },
  () => refuse("The calculator could not start: this file is damaged, or this browser is from before 2023."),
);
