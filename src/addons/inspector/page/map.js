import { byId, el, prepare, render } from './dom.js';
import { entityName, entityNumber, figure, roundUp } from './format.js';
import { bandOf, bands, reasonText } from './standing.js';

const canvas = byId('map');
const plane = byId('plane');
const tip = byId('tip');
const reach = 12;
const maxLabels = 24;

let scene;
/** What is in the middle and how many pixels a unit takes, once the user has moved the map. */
let camera;
let shown;
let planeChosen = false;
let drag;

const isPlaced = (sighting) => [sighting.x, sighting.y, sighting.z].every(Number.isFinite);

function extent(places, axis) {
  const ends = places.flatMap((place) => [place[axis] - (place.radius ?? 0), place[axis] + (place.radius ?? 0)]);
  const [low, high] = ends.length ? [Math.min(...ends), Math.max(...ends)] : [0, 0];
  return { middle: (low + high) / 2, size: high - low };
}

/** Looks along the axis in which things are least spread. */
function choosePlane(placed) {
  const flatness = (axis) => extent(placed, axis).size;
  const [flattest] = ['z', 'y', 'x'].sort((one, other) => flatness(one) - flatness(other));
  plane.value = [...plane.options].find(({ value }) => !value.includes(flattest)).value;
  planeChosen = placed.length > 2;
}

function fit(placed, selected, width, height) {
  const eyes = scene.chart.eyes.filter((eye) => eye.radius > 0 && eye.radius < 1e9);
  const sought = placed.filter((sighting) => sighting.found || sighting === selected);
  const places = eyes.length ? [...eyes.map((eye) => ({ ...eye, radius: eye.radius * 1.08 })), ...sought] : placed;
  const [across, down] = [...plane.value].map((axis) => extent(places, axis));
  const scale = Math.min((width - 40) / (across.size || 1), (height - 120) / (down.size || 1));
  return { across: across.middle, down: down.middle, scale };
}

/** The y axis points up the screen, and z down it, as seen from above. */
const downSign = () => (plane.value[1] === 'y' ? -1 : 1);

function project(place) {
  const { across, down, scale, width, height } = shown;
  return [width / 2 + (place[plane.value[0]] - across) * scale,
    height / 2 + (place[plane.value[1]] - down) * scale * downSign()];
}

function drawGrid({ pen, width, height, colour }) {
  const step = roundUp(56 / shown.scale);
  const pixels = step * shown.scale;
  const [left, top] = project({ x: 0, y: 0, z: 0 }).map((origin) => origin % pixels);
  pen.fillStyle = colour('grid');
  for (let x = left; x < width; x += pixels) pen.fillRect(Math.round(x), 0, 1, height);
  for (let y = top; y < height; y += pixels) pen.fillRect(0, Math.round(y), width, 1);
  return step;
}

function circle(pen, place, radius) {
  pen.beginPath();
  pen.arc(...project(place), radius, 0, 2 * Math.PI);
}

function drawEyes({ pen, colour }) {
  pen.strokeStyle = pen.fillStyle = colour('blue');
  for (const eye of scene.chart.eyes) {
    circle(pen, eye, Math.min(Math.max(eye.radius * shown.scale, 0), 1e5));
    pen.globalAlpha = 0.06;
    pen.fill();
    pen.globalAlpha = 0.6;
    pen.stroke();
    circle(pen, eye, 7);
    pen.stroke();
  }
  pen.globalAlpha = 1;
}

function drawEntities({ pen, colour }, placed) {
  for (const band of Object.keys(bands)) {
    pen.strokeStyle = colour(band === 'hollow' ? 'faint' : 'card');
    pen.fillStyle = colour(band === 'local' ? 'grey' : band);
    for (const sighting of placed.filter((one) => bandOf(one, scene.tickRate) === band)) {
      pen.globalAlpha = scene.search && !sighting.found && sighting.entity !== scene.entity ? 0.25 : 1;
      if (band === 'local') {
        pen.fillRect(...project(sighting).map((middle) => middle - 2), 4, 4);
        continue;
      }
      circle(pen, sighting, (band === 'hollow' ? 2.8 : 3.8) + (sighting.label ? 1 : 0));
      if (band !== 'hollow') pen.fill();
      pen.stroke();
    }
  }
  pen.globalAlpha = 1;
}

/** Names the nearest entities, and leaves out a name that would cover another. */
function drawMarks({ pen, colour }, placed, selected) {
  const taken = [];
  Object.assign(pen, { strokeStyle: colour('card'), fillStyle: colour('text'), lineWidth: 3, lineJoin: 'round' });
  for (const sighting of placed.filter(({ label }) => label).slice(0, maxLabels)) {
    const letters = [...sighting.label];
    const text = letters.length > 16 ? `${letters.slice(0, 15).join('')}…` : sighting.label;
    const [x, y] = project(sighting);
    const end = x + pen.measureText(text).width + 4;
    if (taken.every((other) => Math.abs(other.y - y) > 12 || other.end < x || end < other.x)) {
      taken.push({ x, y, end });
      pen.strokeText(text, x + 11, y + 4);
      pen.fillText(text, x + 11, y + 4);
    }
  }
  if (selected) {
    Object.assign(pen, { strokeStyle: colour('text'), lineWidth: 2 });
    circle(pen, selected, 9);
    pen.stroke();
  }
}

function draw() {
  const surface = prepare(canvas);
  const { width, height } = surface;
  const { sightings, detail } = scene.chart;
  const others = sightings.filter((sighting) => sighting.entity !== detail?.sighting.entity);
  const selected = detail && isPlaced(detail.sighting) ? detail.sighting : undefined;
  const placed = [...(selected ? [selected] : []), ...others.filter(isPlaced)];
  if (!planeChosen) choosePlane(placed);
  shown = { ...(camera ?? fit(placed, selected, width, height)), width, height, placed };
  if (!(shown.scale > 0)) return;
  const step = drawGrid(surface);
  drawEyes(surface);
  drawEntities(surface, placed);
  drawMarks(surface, placed, selected);
  const known = Object.keys(bands).filter((band) => scene.side === 'server' || !['blue', 'amber', 'red'].includes(band));
  render(byId('legend'), known.map((band) => el('span', el(`i.dot.${band}`), bands[band])),
    el('span.scale', placed.length ? `Grid: ${figure(step)}` : 'Nothing here has a position'));
}

function nearest({ offsetX, offsetY }) {
  let [best, least] = [undefined, reach];
  for (const sighting of shown?.placed ?? []) {
    const [x, y] = project(sighting);
    const distance = Math.hypot(x - offsetX, y - offsetY);
    if (distance < least) [best, least] = [sighting, distance];
  }
  return best;
}

function moveCamera(right, below, factor) {
  const { across, down, scale } = shown;
  camera = { across: across + right / scale, down: down + below / scale * downSign(), scale: scale * factor };
  draw();
}

function hover(event) {
  const sighting = nearest(event);
  tip.hidden = !sighting;
  canvas.style.cursor = sighting ? 'pointer' : '';
  if (sighting) {
    render(tip, el('b', entityName(sighting)), ` ${entityNumber(sighting)} · ${reasonText(sighting)}`);
    tip.style.left = `${Math.max(Math.min(event.offsetX + 12, shown.width - tip.offsetWidth - 4), 0)}px`;
    tip.style.top = `${event.offsetY - 34}px`;
  }
}

/** Dragging pans, the wheel zooms, and a click chooses an entity. */
export function startMap(choose) {
  canvas.onpointerdown = (event) => {
    drag = { travel: 0, target: nearest(event) };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag || !shown) return hover(event);
    drag.travel += Math.hypot(event.movementX, event.movementY);
    if (drag.travel > 4) moveCamera(-event.movementX, -event.movementY, 1);
  };
  canvas.onpointerup = () => {
    if (drag?.travel <= 4) choose(drag.target?.entity);
    drag = undefined;
  };
  canvas.onpointerleave = () => { tip.hidden = true; };
  canvas.onwheel = (event) => {
    event.preventDefault();
    if (!shown) return;
    const factor = Math.exp(-event.deltaY / 400);
    const toward = 1 - 1 / factor;
    moveCamera((event.offsetX - shown.width / 2) * toward, (event.offsetY - shown.height / 2) * toward, factor);
  };
  byId('fit').onclick = plane.onchange = () => {
    camera = undefined;
    planeChosen = true;
    if (scene) draw();
  };
}

export function showMap(newScene) {
  if (newScene.client !== scene?.client) camera = undefined;
  scene = newScene;
  draw();
}
