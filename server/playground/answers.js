// Shows the answer of each output that is one vector. `output` is its entry in /model.
"use strict";
const MAX_ROWS = 12;

const entryName = (output, i) =>
  output.classes?.[i] ?? output.targets?.[i] ?? (output.task === "regression" ? `Output ${i}` : String(i));
const chip = (text, className = "") => element("span", `chip ${className}`, text);

function bar(className, from, to) {
  const node = element("div", className);
  node.style.left = percent(Math.max(0, from));
  node.style.width = percent(Math.min(1, to) - Math.max(0, from));
  return node;
}

function gauge(className, share, spread = null) {
  const track = element("div", "track", bar("fill", 0, share));
  if (spread > 0.005) track.append(bar("spread", share - spread, share + spread));
  const text = percent(share) + (spread === null ? "" : ` ±${(100 * spread).toFixed(1)}`);
  return element("div", `gauge ${className}`, track, element("span", "", text));
}

// `columns` has a function of the entry's index for each heading.
function table(output, count, indices, columns) {
  const rows = indices.map(i => element("tr", "", element("th", "", element("span", "", entryName(output, i))),
    ...Object.values(columns).map(cell => element("td", "", cell(i)))));
  const head = element("tr", "", element("td"), ...Object.keys(columns).map(text => element("th", "note", text)));
  const rest = element("p", "note shown", `${indices.length} of ${count} outputs; the JSON below has all.`);
  return [element("table", "", element("thead", "", head), element("tbody", "", ...rows)), ...count > MAX_ROWS ? [rest] : []];
}

// All entries in order or, of too many, those that score highest.
function rowsByScore(scores) {
  const indices = [...scores.keys()];
  return scores.length <= MAX_ROWS ? indices : indices.sort((a, b) => scores[b] - scores[a]).slice(0, MAX_ROWS);
}

function probabilityTable(output, fields) {
  const {mean_probabilities: mean, std_probabilities: std, deterministic: {probabilities: plain}} = fields;
  const byLabel = output.task === "multilabel";
  return table(output, mean.length, rowsByScore(mean.map((share, i) => Math.max(share, plain[i]))), {
    [byLabel ? "Dropout off" : "Softmax"]: i => gauge("softmax", plain[i]),
    "Monte Carlo mean ± std": i => gauge("mean", mean[i], std?.[i]),
    ...byLabel && {
      "Entropy": i => nats(fields.predictive_entropy[i]),
      "Mutual info": i => nats(fields.mutual_information?.[i]),
    },
  });
}

function guarantees(output, {prediction_set: set, refer}) {
  const parts = [];
  if (refer !== undefined) parts.push(refer ? chip("Refer to a person", "alarm") : chip("No need to refer"));
  if (set) {
    parts.push(element("span", "note", "Prediction set:"), ...set.slice(0, MAX_ROWS).map(i => chip(entryName(output, i), "member")));
    if (set.length > MAX_ROWS) parts.push(element("span", "note", `and ${set.length - MAX_ROWS} more`));
  }
  return parts.length ? [element("p", "chips guarantees", ...parts)] : [];
}

function classificationView(output, fields, {samples}) {
  const {deterministic: plain, mean_probabilities: mean, expected_entropy: expected} = fields;
  const mutual = fields.mutual_information, most = Math.log(mean.length);
  const verdict = (className, title, winner, shares) => element("div", `verdict ${className}`,
    element("p", "note", title), element("b", "", entryName(output, winner)), percent(shares[winner]));
  const verdicts = element("div", "verdicts pair",
    verdict("softmax", "Softmax, dropout off", plain.class, plain.probabilities),
    verdict("mean", `Mean of ${samples} sample${samples > 1 ? "s" : ""}`, fields.class, mean));
  const entropy = element("div", "entropy stack",
    element("div", "row", element("h2", "", `Predictive entropy: ${nats(fields.predictive_entropy)} nats`),
      element("span", "note", `a blind guess has ${nats(most)}`)),
    element("div", "track", bar("fill expected", 0, expected / most), bar("fill mutual", 0, mutual / most)),
    element("div", "pair note",
      element("span", "key expected", `Expected entropy ${nats(expected)}: each sample is unsure`),
      element("span", "key mutual", `Mutual information ${nats(mutual)}: the samples disagree`)));
  return [verdicts, ...guarantees(output, fields), ...probabilityTable(output, fields), entropy];
}

function regressionView(output, {mean, std, deterministic, aleatoric_std: noise, total_std: total, interval}) {
  return table(output, mean.length, [...mean.keys()].slice(0, MAX_ROWS), {
    "Dropout off": i => figure(deterministic.values[i]),
    "Monte Carlo mean": i => figure(mean[i]),
    "Standard deviation": i => figure(std?.[i]),
    ...noise && {"Noise": i => figure(noise[i]), "Total": i => figure(total?.[i])},
    ...interval && {"Interval": i => interval[i].map(figure).join(" to ")},
  });
}

const VECTOR_VIEWS = {classification: classificationView, multilabel: probabilityTable, regression: regressionView};

function outputView(output, fields, context) {
  const show = mapViewOf(output) ?? VECTOR_VIEWS[output.task];
  const parts = context.choseFields
    ? [element("p", "note", "The fields that you chose are in the JSON below.")] : show(output, fields, context);
  const title = state.model.outputs.length > 1 ? [element("h2", "", output.name)] : [];
  return element("div", "output stack", ...title, ...parts);
}

// `context` has the request's `picture` and `text`, and whether it chose its own fields.
function showAnswer(answer, context) {
  const prediction = answer.predictions?.[0] ?? answer;
  context = {...context, samples: answer.samples, tokens: prediction.tokens};
  $("outputs").replaceChildren(...state.model.outputs.map(output =>
    outputView(output, prediction.outputs ? prediction.outputs[output.name] ?? {} : prediction, context)));
  const unusual = [prediction, ...Object.values(prediction.outputs ?? {})].find(fields => fields.out_of_distribution);
  $("remarks").replaceChildren(...[
    answer.predictions?.length > 1 && chip(`The first of ${answer.predictions.length} predictions`),
    unusual && chip(`Out of distribution: ${unusual.ood_reason ?? "unlike the rows that the model has seen"}`, "alarm"),
    prediction.truncated && chip("The text was cut to the model's length", "alarm"),
  ].filter(Boolean));
  $("remarks").hidden = !$("remarks").hasChildNodes();
}
