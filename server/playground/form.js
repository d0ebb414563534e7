// A form with a control for each of the model's features, and pasted JSON.
"use strict";
const MAX_NUMBER_FIELDS = 256, DYNAMIC_EXAMPLE_SIZE = 16, MAX_EXAMPLE_VALUES = 20000;

const zeros = ([size, ...rest]) =>
  size === undefined ? 0 : new Array(isDynamic(size) ? DYNAMIC_EXAMPLE_SIZE : size).fill(zeros(rest));
const labelled = (className, name, ...controls) =>
  element("label", className, element("span", "note", name), ...controls);

function exampleOf(feature) {
  if (feature.kind === "category") return feature.categories[0];
  if (feature.kind === "date") return new Date().toISOString().slice(0, 10);
  if (feature.kind === "text") return "";
  if (feature.accepts_files) return {b64: ""};
  const shape = feature.shape ?? [];
  return valueCount(shape.map(size => isDynamic(size) ? DYNAMIC_EXAMPLE_SIZE : size)) > MAX_EXAMPLE_VALUES ? [] : zeros(shape);
}

function parsedJson(text, name) {
  try {
    return parseJson(text.trim());
  } catch (error) {
    throw new Error(`${name} is not JSON: ${error.message}`);
  }
}

// A control is {nodes, read}, and `read` gives the feature's value. That of an image may give a File.

function numberControl({name, nullable}) {
  const field = Object.assign(element("input"), {type: "number", step: "any", value: 0});
  if (nullable) field.placeholder = "missing";
  const read = () => {
    if (nullable && field.value === "" && !field.validity.badInput) return null;
    if (Number.isNaN(field.valueAsNumber)) throw new Error(`${name} needs a number.`);
    return field.valueAsNumber;
  };
  return {nodes: [labelled("", name, field)], read};
}

function categoryControl({name, categories, nullable}) {
  const values = nullable ? [...categories, null] : categories, menu = element("select");
  for (const value of values) menu.append(element("option", "", value === null ? "(missing)" : String(value)));
  return {nodes: [labelled("", name, menu)], read: () => values[menu.selectedIndex]};
}

function dateControl(feature) {
  const field = Object.assign(element("input"), {value: exampleOf(feature), placeholder: "YYYY-MM-DD"});
  return {nodes: [labelled("", feature.name, field)], read: () => field.value.trim() || null};
}

function textControl({name, optional}, isAlone) {
  const field = Object.assign(element("textarea", "prose"), {rows: isAlone && !optional ? 7 : 3});
  const read = () => {
    if (!field.value && isAlone && !optional) throw new Waiting("Type a text to see the answer.");
    return field.value || (optional ? undefined : "");
  };
  return {nodes: [labelled("wide", optional ? `${name} (optional)` : name, field)], read};
}

function tensorControl(feature) {
  const {name, shape} = feature;
  if (valueCount(shape) === 1) return numberControl(feature);
  const field = Object.assign(element("textarea"), {rows: 3, spellcheck: false, value: JSON.stringify(exampleOf(feature))});
  return {nodes: [labelled("wide", `${name} ${shapeText(shape)}`, field)], read: () => parsedJson(field.value, name)};
}

// For a model whose only input is a few numbers.
function numbersControl({shape}) {
  const controls = Array.from({length: valueCount(shape)}, (_, i) => numberControl({name: `Input ${i}`}));
  return {nodes: controls.flatMap(control => control.nodes), read: () => controls.map(control => control.read())};
}

function imageControl(feature, isAlone) {
  const field = Object.assign(element("input"), {type: "file", accept: "image/png,image/jpeg,image/webp"});
  const picture = Object.assign(element("canvas"), {hidden: true, ariaLabel: "The part that the model sees", role: "img"});
  let drawn = null;
  const read = async () => {
    const [file] = field.files;
    if (!file) throw new Waiting("Choose an image to see the answer.");
    if (file !== drawn) {
      const bitmap = await createImageBitmap(file).catch(() => null); // the server says what is wrong with it
      picture.hidden = !bitmap;
      if (bitmap) drawAsSeen(picture, bitmap, feature);
      drawn = file;
    }
    return file;
  };
  return {nodes: [labelled("wide", isAlone ? "A PNG, JPEG or WebP file" : feature.name, field, picture)], read, picture};
}

// Only the part that is left after the model's resizing and cropping.
function drawAsSeen(canvas, bitmap, {size, shorter_side: shorterSide, crop}) {
  const longest = 640, zoom = shorterSide ? shorterSide / Math.min(bitmap.width, bitmap.height) : 1;
  const resized = size ?? [bitmap.height * zoom, bitmap.width * zoom];
  const [height, width] = [bitmap.height, bitmap.width].map((whole, axis) => crop ? whole * crop[axis] / resized[axis] : whole);
  const shrink = Math.min(1, longest / Math.max(height, width));
  Object.assign(canvas, {width: Math.max(1, width * shrink), height: Math.max(1, height * shrink)});
  const left = (bitmap.width - width) / 2, top = (bitmap.height - height) / 2;
  canvas.getContext("2d").drawImage(bitmap, left, top, width, height, 0, 0, canvas.width, canvas.height);
}

const CONTROLS = {
  number: numberControl, category: categoryControl, date: dateControl, text: textControl, tensor: tensorControl,
  image: imageControl,
};
let controls = [];

// Whether the model's input is the value of one feature, with no record round it.
const isBare = features => features.length === 1 && ["tensor", "text", "image"].includes(features[0].kind);

// Returns its name, or null if no form suits the model.
function setUpForm({input_features: features, window}) {
  const [first] = features, isAlone = features.filter(({optional}) => !optional).length === 1;
  if (window !== 1) return null;
  if (isBare(features) && first.kind === "tensor") {
    if (valueCount(first.shape) > MAX_NUMBER_FIELDS) return null;
    controls = [numbersControl(first)];
  } else {
    controls = features.map(feature => CONTROLS[feature.kind](feature, isAlone));
  }
  $("fields").replaceChildren(...controls.flatMap(control => control.nodes));
  return isAlone && {text: "Text", image: "Image"}[first.kind] || "Form";
}

const asBase64 = file => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), {
    onload: () => resolve({b64: reader.result.slice(reader.result.lastIndexOf(",") + 1)}),
    onerror: () => reject(reader.error),
  });
  reader.readAsDataURL(file);
});

// A request is {json} or {file}, with the `picture` and the `text` that maps are drawn over.
async function formRequest() {
  const features = state.model.input_features, values = await Promise.all(controls.map(control => control.read()));
  const shown = {
    picture: controls.find(control => control.picture?.hidden === false)?.picture,
    text: values[features.findIndex(({kind}) => kind === "text")],
  };
  if (isBare(features)) return values[0] instanceof File ? {file: values[0], ...shown} : {json: {input: values[0]}, ...shown};
  const encoded = await Promise.all(values.map(value => value instanceof File ? asBase64(value) : value));
  return {json: {input: Object.fromEntries(features.map(({name}, i) => [name, encoded[i]]))}, ...shown};
}

const looksLikeImage = shape => shape.length === 3 && [shape[0], shape[2]].some(channels => [1, 3, 4].includes(channels));

function setUpJson({input_features: features, window}) {
  const record = Object.fromEntries(features.filter(({optional}) => !optional).map(each => [each.name, exampleOf(each)]));
  const input = isBare(features) ? exampleOf(features[0]) : record;
  let text = JSON.stringify({input});
  if (window !== 1) {
    const rows = new Array(isDynamic(window) ? DYNAMIC_EXAMPLE_SIZE : window).fill(JSON.stringify(record));
    text = `{"input": [\n${rows.join(",\n")}\n]}`;
  }
  $("text").value = text;
  const isTensor = isBare(features) && features[0].shape;
  $("json-help").textContent = `Paste a request, or just ${isTensor ? `a tensor of shape ${shapeText(features[0].shape)}` : "its input"}.`;
  if (isTensor && features[0].kind === "tensor" && looksLikeImage(features[0].shape))
    $("json-help").append(" To upload an image, start the server with --pixels: the model does not say how its pixels are scaled.");
}

function pastedRequest() {
  const value = parsedJson($("text").value, "That");
  const isRequest = value?.constructor === Object && ("input" in value || "inputs" in value);
  return {json: isRequest ? value : {input: value}};
}
