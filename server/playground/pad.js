// The drawing pad, for models of 28 by 28 grey pixels.
"use strict";
const SIDE = 28, DIGIT_BOX = 20, PEN_RADIUS = 1.3; // in MNIST's pixels
const SWEEP_ANGLES = Array.from({length: 37}, (_, i) => 10 * i - 180);
const PIXEL_SCALES = {
  bytes: byte => byte,
  unit: byte => byte / 255,
  signed: byte => byte / 127.5 - 1,
  standard: byte => (byte / 255 - 0.1307) / 0.3081,
};
// SVG paths on the pad's 100 by 100 grid, one a stroke.
const DIGITS = [
  ["M52 16C24 16 20 84 46 84C76 84 80 16 52 16"],
  ["M55 15L46 85"],
  ["M28 32C36 8 76 12 66 42C60 58 40 74 26 80C46 76 60 80 78 78"],
  ["M30 22C62 6 84 36 44 47C90 50 66 100 26 78"],
  ["M38 16L26 56L76 52", "M64 18L58 86"],
  ["M74 18L40 20L34 47C84 36 74 102 26 78"],
  ["M62 14C30 34 20 84 50 83C78 80 74 40 36 62"],
  ["M24 24L72 21L46 86"],
  ["M52 48C14 26 58 2 68 24C74 42 28 56 30 74C34 96 88 80 52 48"],
  ["M67 28C58 4 20 26 32 46C42 58 62 46 67 28L56 86"],
];

function distanceToSegment(x, y, [x0, y0], [x1, y1]) {
  const dx = x1 - x0, dy = y1 - y0;
  const along = Math.min(1, Math.max(0, ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1)));
  return Math.hypot(x - x0 - along * dx, y - y0 - along * dy);
}

// The ink in each pixel, from 0 to 1, of strokes given in pixels.
function rasterise(strokes) {
  const ink = new Array(SIDE * SIDE).fill(0), reach = PEN_RADIUS + 0.5;
  const first = (a, b) => Math.max(0, Math.floor(Math.min(a, b) - reach));
  const last = (a, b) => Math.min(SIDE - 1, Math.ceil(Math.max(a, b) + reach));
  for (const stroke of strokes) stroke.forEach((to, i) => {
    const from = stroke[i - 1] ?? to;
    for (let y = first(from[1], to[1]); y <= last(from[1], to[1]); y++)
      for (let x = first(from[0], to[0]); x <= last(from[0], to[0]); x++)
        ink[y * SIDE + x] = Math.min(1, Math.max(ink[y * SIDE + x], reach - distanceToSegment(x, y, from, to)));
  });
  return ink;
}

const movePoints = (strokes, move) => strokes.map(stroke => stroke.map(move));
const rotation = () => $("rotation").valueAsNumber;

// A move about the middle of the pad.
function turn(degrees) {
  const cos = Math.cos(degrees * Math.PI / 180), sin = Math.sin(degrees * Math.PI / 180);
  return ([x, y]) => [50 + cos * (x - 50) - sin * (y - 50), 50 + sin * (x - 50) + cos * (y - 50)];
}

// As in MNIST, the digit fills a 20-pixel box, and its centre of mass lies on pixel (14, 14).
function centredInk(degrees) {
  const middle = SIDE / 2, strokes = movePoints(state.strokes, turn(degrees)), points = strokes.flat();
  const [[left, right], [top, bottom]] = [0, 1].map(axis =>
    [Math.min, Math.max].map(pick => pick(...points.map(point => point[axis]))));
  const scale = (DIGIT_BOX - 2 * PEN_RADIUS - 1) / Math.max(right - left, bottom - top, 1);
  const boxed = movePoints(strokes, ([x, y]) =>
    [middle + scale * (x - (left + right) / 2), middle + scale * (y - (top + bottom) / 2)]);
  let mass = 0, sumX = 0, sumY = 0;
  rasterise(boxed).forEach((ink, i) => {
    mass += ink;
    sumX += ink * (i % SIDE);
    sumY += ink * Math.floor(i / SIDE);
  });
  return rasterise(movePoints(boxed, ([x, y]) => [x + middle - sumX / mass, y + middle - sumY / mass]));
}

const noiseField = Array.from({length: SIDE * SIDE}, () => 2 * Math.random() - 1);

function imageBytes(degrees) {
  const level = $("noise").value / 100;
  return centredInk(degrees).map((ink, i) => Math.round(255 * Math.min(1, Math.max(0, ink + level * noiseField[i]))));
}

function showBytes(canvas, bytes) {
  const grey = bytes.flatMap(byte => [byte, byte, byte, 255]);
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(grey), SIDE), 0, 0);
  return canvas;
}

// A model that knows its pixel scale gets a PNG file. For any other, the user has chosen one.
function drawnInput(degrees) {
  const bytes = imageBytes(degrees);
  if (!state.model.input_features[0].accepts_files)
    return bytes.map(byte => Number(PIXEL_SCALES[$("pixels").value](byte).toFixed(4)));
  const canvas = Object.assign(element("canvas"), {width: SIDE, height: SIDE});
  return {b64: showBytes(canvas, bytes).toDataURL().split(",")[1]};
}

function drawnRequest() {
  showBytes($("seen"), state.strokes.length ? imageBytes(rotation()) : new Array(SIDE * SIDE).fill(0));
  if (!state.strokes.length) throw new Waiting("Draw a digit to see the answer.");
  if (!$("pixels").hidden && !$("pixels").value)
    throw new Waiting("The model does not say how its pixels are scaled. Choose the scale that it was trained with.");
  return {json: {input: drawnInput(rotation())}, picture: $("seen")};
}

// `ready` is true while the pad shows a ready-made digit, which the next stroke replaces.
const pen = {at: [50, 50], down: false, ready: false};

function paint() {
  const context = $("pad").getContext("2d"), zoom = $("pad").width / 100;
  context.setTransform(zoom, 0, 0, zoom, 0, 0);
  context.clearRect(0, 0, 100, 100);
  Object.assign(context, {lineCap: "round", lineJoin: "round", lineWidth: 8, strokeStyle: "#fff"});
  for (const stroke of movePoints(state.strokes, turn(rotation())))
    context.stroke(new Path2D(`M${stroke[0]}L${stroke.join(" ")}l0 .01`));
  if (!$("pad").matches(":focus-visible")) return;
  Object.assign(context, {lineWidth: 1, strokeStyle: "#6aa5ff"});
  context.beginPath();
  context.arc(...pen.at, 4.5, 0, 2 * Math.PI);
  context.stroke();
}

function setStrokes(strokes, ready) {
  state.strokes = strokes;
  Object.assign(pen, {down: false, ready});
  paint();
}

function movePen(point) {
  pen.at = point.map(value => Math.min(100, Math.max(0, value)));
  if (pen.down) state.strokes.at(-1).push(turn(-rotation())(pen.at)); // strokes are kept upright
  paint();
  if (pen.down) refresh();
}

function lowerPen(point) {
  setStrokes([...(pen.ready ? [] : state.strokes), []], false);
  pen.down = true;
  movePen(point);
}

function tracePath(description) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path"), steps = 80;
  path.setAttribute("d", description);
  return Array.from({length: steps + 1}, (_, i) => path.getPointAtLength(path.getTotalLength() * i / steps))
    .map(({x, y}) => [x, y]);
}

function setUpPad() {
  const pad = $("pad"), pointOf = event => [event.offsetX, event.offsetY].map(value => 100 * value / pad.clientWidth);
  pad.onpointerdown = event => {
    if (!event.isPrimary || event.button) return;
    pad.setPointerCapture(event.pointerId);
    lowerPen(pointOf(event));
  };
  pad.onpointermove = event => pad.hasPointerCapture(event.pointerId) && movePen(pointOf(event));
  pad.onlostpointercapture = pad.onblur = () => setStrokes(state.strokes, pen.ready);
  pad.onfocus = $("rotation").oninput = paint;
  pad.onkeydown = event => {
    const step = {ArrowLeft: [-5, 0], ArrowRight: [5, 0], ArrowUp: [0, -5], ArrowDown: [0, 5]}[event.key];
    if (step) movePen(pen.at.map((value, axis) => value + step[axis]));
    else if (event.key !== " ") return;
    else if (pen.down) pen.down = false;
    else lowerPen(pen.at);
    event.preventDefault();
  };
  const show = paths => () => {
    setStrokes(paths.map(tracePath), true);
    refresh();
  };
  $("digits").append(...DIGITS.map((paths, digit) => Object.assign(element("button", "", digit), {onclick: show(paths)})));
  $("clear").onclick = show([]);
  setStrokes(DIGITS[3].map(tracePath), true);
}

async function showSweep() {
  const marker = $("sweep").querySelector("line"), path = predictPath({samples: samples(), seed: state.seed});
  for (const end of ["x1", "x2"]) marker.setAttribute(end, rotation());
  const subject = JSON.stringify([path, state.strokes, $("noise").value, $("pixels").value]);
  if (subject === state.sweepOf) return;
  const {predictions} = await call(path, JSON.stringify({inputs: SWEEP_ANGLES.map(drawnInput)}));
  state.sweepOf = subject;
  for (const [className, share] of Object.entries({
    softmax: ({deterministic}) => deterministic.probabilities[deterministic.class],
    mean: prediction => prediction.mean_probabilities[prediction.class],
    mutual: prediction => prediction.mutual_information / Math.log(prediction.mean_probabilities.length),
  })) {
    const points = predictions.map((prediction, i) => [SWEEP_ANGLES[i], 1 - share(prediction)]);
    $("sweep").querySelector(`polyline.${className}`).setAttribute("points", points.join(" "));
  }
}
