// What the other scripts share: the state, making elements, and calling the service.
"use strict";
const $ = id => document.getElementById(id);
const state = {model: null, key: "", mode: "", seed: null, strokes: [], sweepOf: "", busy: false, outdated: false};

// Thrown while the user has yet to give something, which is no error.
class Waiting extends Error {}

// Children that are strings become text nodes, so names and the user's text are never read as markup.
function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const isDynamic = size => !(size > 0);
const valueCount = shape => shape.some(isDynamic) ? Infinity : shape.reduce((a, b) => a * b, 1);
const shapeText = shape => `[${shape.map(size => isDynamic(size) ? "any" : size).join(", ")}]`;
const percent = share => `${(100 * share).toFixed(1)}%`;
const figure = value => value === null || value === undefined ? "n/a" : String(Number(value.toPrecision(5)));
const nats = value => value === null || value === undefined ? "n/a" : value.toFixed(3);

// A seed may be too large for a JavaScript number, and is then kept as its digits.
const parseJson = text => JSON.parse(text, (key, value, context) =>
  key === "seed" && value > Number.MAX_SAFE_INTEGER ? context?.source ?? value : value);

async function call(path, body) {
  const headers = state.key ? {Authorization: `Bearer ${state.key}`} : {};
  const reply = await fetch(path, {method: body ? "POST" : "GET", headers, body})
    .catch(() => { throw new Error("The server did not answer."); });
  $("login").hidden = reply.status !== 401;
  if (reply.status === 401) throw new Error(state.key ? "The server refused that key." : "");
  if (reply.ok) return parseJson(await reply.text());
  const answer = await reply.json().catch(() => null); // a proxy's error page is not JSON
  throw new Error(answer?.error?.message ?? `The server answered with status ${reply.status}.`);
}

// A server of one model also answers without its name.
const modelPath = () => $("models").hidden ? "" : `models/${encodeURIComponent(state.model.name)}/`;

function predictPath(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => ![null, undefined, ""].includes(value));
  return `${modelPath()}predict?${String(new URLSearchParams(given)).replaceAll("%2C", ",")}`;
}

// The body is JSON text, or a File.
function curlCommand(path, body) {
  const quote = text => `'${text.replaceAll("'", "'\\''")}'`;
  const key = state.key ? ' -H "Authorization: Bearer $MCD_API_KEY"' : "";
  const data = body instanceof File ? `--data-binary @./${quote(body.name)}` : `-d ${quote(body)}`;
  return `curl ${quote(new URL(path, location.href).href)}${key} ${data}`;
}
