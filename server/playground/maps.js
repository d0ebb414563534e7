// Shows outputs that have a class or a value for each position: pixels, voxels, tokens or steps.
"use strict";
const MAP_WIDTH = 512, MAX_POSITIONS = 1000;
const CLASS_COLOURS = [
  [70, 80, 100], [230, 159, 0], [86, 180, 233], [0, 158, 115], [240, 228, 66], [204, 121, 167], [213, 94, 0],
  [0, 114, 178], [160, 220, 120], [150, 90, 220], [255, 255, 255], [140, 80, 50],
];
const HEAT_COLOURS = [[10, 8, 40], [120, 28, 110], [230, 90, 50], [252, 250, 170]];
const view = {opacity: 0.65, slice: null}; // kept from one answer to the next

const css = colour => `rgb(${colour})`;
const classColour = index => CLASS_COLOURS[index] ?? [97, 57, 151].map(step => 40 + index * step % 200);

function heatColour(share) {
  const place = Math.min(1, Math.max(0, share || 0)) * (HEAT_COLOURS.length - 1);
  const low = HEAT_COLOURS[Math.floor(place)], high = HEAT_COLOURS[Math.ceil(place)];
  return low.map((level, channel) => level + (high[channel] - level) * (place % 1));
}

// The fields that the views need, so that a map's answer is small; or null for the usual ones.
function fieldsToAsk(outputs, parameters) {
  if (!outputs.some(output => output.task === "classification" && output.shape.length > 2)) return null;
  return outputs.flatMap(output => {
    const prefix = outputs.length > 1 ? `${output.name}.` : "";
    const isClassification = output.task === "classification";
    const isSmall = !isClassification || output.shape.length <= 2;
    return [
      ...isSmall ? [output.name] : ["class", "predictive_entropy", "mutual_information"].map(name => prefix + name),
      ...["out_of_distribution", "ood_reason"].filter(name => output.fields.includes(name)).map(name => prefix + name),
      ...isClassification && parameters.max_error ? [`${prefix}refer`] : [],
      ...isClassification && parameters.coverage ? [`${prefix}prediction_set`] : [],
      ...output.task === "regression" && parameters.coverage ? [`${prefix}interval`] : [],
    ];
  }).join();
}

// A layer is {title, grid, colour, legend}: `colour` takes a value of the grid, which is [height][width].

function classLayer(output, grid) {
  const counts = new Map();
  for (const row of grid) for (const index of row) counts.set(index, (counts.get(index) ?? 0) + 1);
  const legend = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MAX_ROWS).map(([index, count]) => {
    const key = element("span", "key", `${entryName(output, index)} ${percent(count / grid.length / grid[0].length)}`);
    key.style.setProperty("--colour", css(classColour(index)));
    return key;
  });
  return {title: "Class", grid, colour: classColour, legend};
}

function heatLayer(title, grid, fromZero = true) {
  const values = grid.flat(), high = values.reduce((a, b) => Math.max(a, b));
  const low = fromZero ? 0 : values.reduce((a, b) => Math.min(a, b));
  const ramp = element("span", "ramp");
  ramp.style.background = `linear-gradient(to right, ${HEAT_COLOURS.map(css)})`;
  const [from, to] = [low, high].map(value => String(Number(value.toPrecision(3))));
  return {title, grid, colour: value => heatColour((value - low) / (high - low)), legend: [from, ramp, to]};
}

function flagLayer(title, grid) {
  const flags = grid.flat(), legend = [`${percent(flags.filter(Boolean).length / flags.length)} of the positions`];
  return {title, grid, colour: flag => flag ? [255, 60, 60] : [0, 0, 0], legend};
}

function layerFigure({title, grid, colour, legend}, picture) {
  const height = grid.length, width = grid[0].length, pixels = new ImageData(width, height);
  grid.forEach((row, y) => row.forEach((value, x) => pixels.data.set([...colour(value), 255], 4 * (y * width + x))));
  const map = Object.assign(element("canvas"), {width, height});
  map.getContext("2d").putImageData(pixels, 0, 0);

  const shape = picture ?? map, size = {width: MAP_WIDTH, height: Math.max(1, MAP_WIDTH * shape.height / shape.width)};
  const canvas = Object.assign(element("canvas"), size, {role: "img", ariaLabel: title});
  const context = canvas.getContext("2d");
  context.filter = "grayscale(1)"; // so that every colour is the map's
  if (picture) context.drawImage(picture, 0, 0, canvas.width, canvas.height);
  Object.assign(context, {filter: "none", imageSmoothingEnabled: false, globalAlpha: picture ? view.opacity : 1});
  context.drawImage(map, 0, 0, canvas.width, canvas.height);
  return element("figure", "stack", element("h2", "", title), canvas, element("figcaption", "chips note", ...legend));
}

// It redraws the maps, and sends no request.
function viewSlider(name, key, range, redraw) {
  const slider = Object.assign(element("input"), {type: "range"}, range, {value: view[key]});
  slider.oninput = event => {
    event.stopPropagation();
    view[key] = slider.valueAsNumber;
    redraw();
  };
  return element("label", "slider", name, slider);
}

// `layersOf` takes a function that picks the slice on show from a field. `depth` is 0 for a 2D map.
function layersView(layersOf, depth, picture) {
  const figures = element("div", "maps pair");
  if (depth) view.slice = Math.min(view.slice ?? depth >> 1, depth - 1);
  const redraw = () => figures.replaceChildren(...layersOf(field => depth ? field[view.slice] : field)
    .filter(Boolean).map(layer => layerFigure(layer, picture)));
  redraw();
  return [
    figures,
    ...picture ? [viewSlider("Opacity", "opacity", {min: 0, max: 1, step: 0.05}, redraw)] : [],
    ...depth ? [viewSlider("Slice", "slice", {min: 0, max: depth - 1}, redraw)] : [],
  ];
}

const eachCell = (grid, convert) => grid.map(row => row.map(convert));

function segmentationView(output, fields, {picture}) {
  const {mutual_information: mutual, prediction_set: sets, refer} = fields;
  return layersView(slice => [
    classLayer(output, slice(fields.class)),
    mutual && heatLayer("Mutual information, nats", slice(mutual)),
    heatLayer("Predictive entropy, nats", slice(fields.predictive_entropy)),
    sets && heatLayer("Classes in the prediction set", eachCell(slice(sets), set => set.length)),
    refer && flagLayer("Refer to a person", slice(refer)),
  ], output.shape.length === 4 ? fields.class.length : 0, picture);
}

// [height][width][labels]: a pair of maps for each of the first labels.
function labelMapsView(output, {mean_probabilities: mean, mutual_information: mutual}, {picture}) {
  const labels = [...mean[0][0].keys()].slice(0, MAX_ROWS);
  return layersView(() => labels.flatMap(i => [
    heatLayer(`${entryName(output, i)}: probability`, eachCell(mean, cell => cell[i])),
    mutual && heatLayer(`${entryName(output, i)}: mutual information, nats`, eachCell(mutual, cell => cell[i])),
  ]), 0, picture);
}

// A regression's values are flat.
function valueMapView(output, {mean, std, total_std: total, interval}, {picture}) {
  const [height, width] = output.shape.filter(size => size !== 1);
  const grid = values => Array.from({length: height}, (_, y) => values.slice(y * width, (y + 1) * width));
  return layersView(() => [
    heatLayer("Mean", grid(mean), false),
    std && heatLayer("Standard deviation", grid(std)),
    total && heatLayer("Total standard deviation", grid(total)),
    interval && heatLayer("Width of the interval", grid(interval.map(([low, high]) => high - low))),
  ], 0, picture);
}

// Tokens within the user's text, or else numbered steps. Each has its class above it.
function sequenceView(output, fields, {tokens, text}) {
  const byLabel = output.task === "multilabel", largest = values => byLabel ? values.map(each => Math.max(...each)) : values;
  const measure = fields.mutual_information ? "mutual_information" : "predictive_entropy";
  const scores = largest(fields[measure]), count = Math.min(scores.length, MAX_POSITIONS);
  const most = scores.reduce((a, b) => Math.max(a, b), 0.05); // so that a sure answer stays pale
  const characters = typeof text === "string" ? Array.from(text) : null; // offsets count code points
  const line = element("p", "tokens");
  for (let i = 0, end = 0; i < count; i++) {
    const token = tokens?.[i], shares = fields.mean_probabilities[i];
    const winners = byLabel ? [...shares.keys()].filter(label => shares[label] > 0.5) : [fields.class[i]];
    const node = element("ruby", "token", token?.text ?? ` ${i} `,
      element("rt", fields.refer?.[i] ? "alarm" : "", (fields.prediction_set?.[i] ?? winners).map(each => entryName(output, each)).join(" | ")));
    node.style.setProperty("--heat", percent(0.7 * scores[i] / most));
    node.title = `${winners.map(each => percent(shares[each])).join(", ")}; ${measure.replace("_", " ")} ${nats(scores[i])}`;
    line.append(token && characters && token.start >= end ? characters.slice(end, token.start).join("") : " ", node);
    end = token?.end;
  }
  return [line, element("p", "note key mutual", [
    `The deepest colour is ${nats(most)} nats of ${measure.replace("_", " ")}.`,
    fields.prediction_set ? "Above each is its prediction set." : "",
    fields.refer ? "A red class is referred to a person." : "",
    count < scores.length ? `${count} of ${scores.length} positions; the JSON below has all.` : "",
  ].join(" "))];
}

const unshownView = output => [element("p", "note", `An output of shape ${shapeText(output.shape)}: see the JSON below.`)];

// Undefined for an output that is one vector.
function mapViewOf(output) {
  const rank = output.shape.length, longAxes = output.shape.filter(size => size !== 1);
  if (output.task === "regression") {
    const isPicture = longAxes.length === 2 && longAxes.every(size => size > MAX_ROWS);
    return isPicture ? valueMapView : undefined;
  }
  if (rank <= 1) return undefined;
  if (rank === 2) return sequenceView;
  if (output.task === "multilabel") return rank === 3 ? labelMapsView : unshownView;
  return rank <= 4 ? segmentationView : unshownView;
}
