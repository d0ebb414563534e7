// Fits the page to the model, and sends a request whenever a control changes.
"use strict";
const SAMPLE_COUNTS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];

// A calibration holds only for the number of samples that it was made with.
const samples = () => state.model.calibration?.samples ?? SAMPLE_COUNTS[$("samples").value];

function showProblem(error) {
  const isWaiting = error instanceof Waiting, message = error && !isWaiting ? error.message : "";
  Object.assign($("error"), {textContent: message, hidden: !message});
  Object.assign($("waiting"), {textContent: isWaiting ? error.message : "", hidden: !isWaiting});
  for (const id of ["result", "replay"]) $(id).classList.toggle("stale", Boolean(message));
  if (isWaiting) for (const id of ["remarks", "outputs", "sweep", "replay"]) $(id).hidden = true;
}

// One request at a time: changes made meanwhile are answered by one more.
async function refresh() {
  for (const [id, text] of Object.entries({
    samples: samples(), rotation: `${rotation()}°`, noise: `${$("noise").value}%`,
  })) {
    $(id).nextElementSibling.value = text;
    $(id).setAttribute("aria-valuetext", text);
  }
  state.outdated = true;
  if (state.busy) return;
  $("result").ariaBusy = state.busy = true;
  while (state.outdated) {
    state.outdated = false;
    await predict().then(() => showProblem(null), showProblem);
  }
  $("result").ariaBusy = state.busy = false;
}

// A pasted request may bring parameters of its own, which the controls then leave alone.
function parametersFor(json) {
  const own = {samples: samples(), seed: state.seed};
  for (const id of ["coverage", "max_error"]) if (!$(id).closest("[hidden]")) own[id] = $(id).value;
  if (!json.top_k) own.fields = fieldsToAsk(state.model.outputs, {...own, ...json});
  for (const name of Object.keys(own)) {
    own[name] = json[name] ?? own[name];
    delete json[name];
  }
  return own;
}

async function predict() {
  const {json = {}, file, ...context} = await {draw: drawnRequest, form: formRequest, json: pastedRequest}[state.mode]();
  context.choseFields = "fields" in json || "top_k" in json;
  const parameters = parametersFor(json), body = file ?? JSON.stringify(json);
  const model = state.model, answer = await call(predictPath(parameters), body);
  if (model !== state.model) return; // another was chosen meanwhile
  state.seed = answer.seed; // keeping the sub-networks shows the effect of the input alone
  $("curl").textContent = curlCommand(predictPath({...parameters, seed: answer.seed}), body);
  $("raw").textContent = JSON.stringify(answer, null, answer.summary || answer.outputs ? 0 : 2);
  showAnswer(answer, context);
  $("outputs").hidden = $("replay").hidden = false;
  $("sweep").hidden = state.mode !== "draw" || !Number.isInteger(answer.class);
  if (!$("sweep").hidden && !state.outdated) await showSweep();
}

function applyMode() {
  state.mode = $("modes").querySelector(":checked").value;
  for (const mode of ["draw", "form", "json"]) $(mode).hidden = mode !== state.mode;
  $("clear").hidden = state.mode !== "draw";
}

function fitToModel(model) {
  const features = model.input_features, tasks = new Set(model.outputs.map(output => output.task));
  $("about").textContent = `${model.name} · ${[...tasks].join(", ")} · version ${model.version}`;

  const squeezed = isBare(features) && features[0].shape?.filter(size => size !== 1).join();
  const formName = setUpForm(model);
  const offered = {draw: [`${SIDE},${SIDE}`, `${SIDE * SIDE}`].includes(squeezed), form: formName, json: true};
  $("form-name").textContent = formName;
  $("pixels").value = "";
  $("pixels").hidden = Boolean(features[0].accepts_files);
  setUpJson(model);
  const radios = [...$("modes").querySelectorAll("input")];
  for (const radio of radios) radio.parentElement.hidden = !offered[radio.value];
  radios.find(radio => offered[radio.value]).checked = true;
  applyMode();

  const lastWithin = limit => SAMPLE_COUNTS.findLastIndex(count => count <= limit);
  Object.assign($("samples"), {
    max: lastWithin(model.limits.samples), value: lastWithin(model.default_samples), disabled: Boolean(model.calibration),
  });
  $("guarantees").hidden = !model.calibration;
  $("coverage").parentElement.hidden = !tasks.has("classification") && !tasks.has("regression");
  $("max_error").parentElement.hidden = !tasks.has("classification");
}

async function chosenModel() {
  const menu = $("models");
  if (!menu.length) {
    const {models} = await call("models");
    if (!models.length) throw new Error("The server has no model yet.");
    menu.append(...models.map(({name}) => new Option(name, name)));
    menu.hidden = models.length === 1;
  }
  const model = await call(`models/${encodeURIComponent(menu.value)}`);
  model.input_features = model.input_features.filter(({optional, kind}) => !optional || kind === "text"); // the rest are unused
  return model;
}

async function connect() {
  try {
    state.model = await chosenModel();
  } catch (error) {
    showProblem(error);
    if (!$("login").hidden) $("key").focus();
    return;
  }
  fitToModel(state.model);
  document.querySelector("main").hidden = false;
  refresh();
}

$("login").onsubmit = event => {
  event.preventDefault();
  state.key = $("key").value.trim();
  connect();
};
$("models").oninput = connect;
$("modes").oninput = applyMode;
document.querySelector("main").oninput = refresh;
$("reseed").onclick = () => {
  state.seed = null;
  refresh();
};
$("copy").onclick = () => {
  getSelection().selectAllChildren($("curl"));
  document.execCommand("copy"); // navigator.clipboard is absent from pages served over plain HTTP
};
setUpPad();
connect();
