// Asks the game for news while the page is in sight, and hands it to the parts.

import { showBytes } from './bytes.js';
import { linkName, showConnections } from './connections.js';
import { byId, chip, el, onClick, render } from './dom.js';
import { showEntities } from './entities.js';
import { bitRate, count, rowsOf } from './format.js';
import { showGraphs } from './graphs.js';
import { History } from './history.js';
import { showMap, startMap } from './map.js';
import { showMesh } from './mesh.js';
import { showRollbacks } from './rollbacks.js';

const overviewInterval = 1000;
const chartInterval = 500;
const blankChart = { eyes: [], sightings: [], in_view: 0, hidden: 0, found: 0 };

// What the user has chosen. It is kept in the address, so that a link shows the same.
const link = new URLSearchParams(location.hash.slice(1));
const numberIn = (name) => (/^\d+$/.test(link.get(name)) && link.get(name) < 2 ** 32 ? Number(link.get(name)) : undefined);
const choice = {
  client: numberIn('client'),
  entity: numberIn('entity'),
  search: link.get('search')?.slice(0, 64),
  scope: link.get('scope'),
};
const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0));

const past = new History();
let overview;
let scene = { chart: blankChart };
let paused = false;

const side = () => (overview.server ? 'server' : 'client');

function showStatus(words, colour) {
  render(byId('status'), el(`i.dot.${colour}`), words);
  document.body.classList.toggle('stale', colour === 'red');
}

const showWell = () => (paused ? showStatus('Paused', 'amber') : showStatus('Live', 'teal'));

async function ask(path, values) {
  try {
    const response = await fetch(`${path}?${queryOf(values)}`);
    if (!response.ok) return showStatus(await response.text(), 'red');
    const answer = await response.json();
    showWell();
    return answer;
  } catch {
    return showStatus('The game is not answering.', 'red');
  }
}

/** Runs a task at an interval, never twice at once. What it returns asks for a run now. */
function repeat(interval, task) {
  let [timer, running, wanted] = [undefined, false, false];
  async function run(asked) {
    wanted ||= asked;
    if (running) return;
    clearTimeout(timer);
    const started = performance.now();
    running = true;
    try {
      if (wanted || !(paused || document.hidden)) {
        wanted = false;
        await task();
      }
    } finally {
      running = false;
      timer = setTimeout(() => run(false), wanted ? 0 : interval - (performance.now() - started));
    }
  }
  timer = setTimeout(() => run(true));
  return () => run(true);
}

function showTotals() {
  const { server, prediction, tick } = overview;
  const sent = past.points.at(-1).sent;
  const totals = server
    ? [[server.clients === 1 ? 'client' : 'clients', count(server.clients)], ['entities', count(server.entities)],
      ['changing', count(server.changed_entities)], ['out', Number.isFinite(sent) ? bitRate(sent) : '–']]
    : [['rollbacks', count(prediction.rollbacks_total)], ['ticks replayed', count(prediction.replayed_ticks_total)],
      ['starved frames', count(prediction.starved_frames_total)]];
  render(byId('totals'), el('span.side', side()), el('span', 'tick ', el('b', count(tick))),
    totals.map(([name, value]) => el('span', el('b', value), ` ${name}`)));
}

function draw() {
  if (!overview) return;
  const chosen = past.links.get(choice.client);
  document.body.dataset.side = side();
  showTotals();
  showConnections(past, choice.client);
  showGraphs(side(), past, chosen);
  showMesh(overview.mesh);
  const all = choice.scope === 'all';
  render(byId('scopes'), chip('scope', '', !all, 'This client'), chip('scope', 'all', all, 'All clients'));
  drawScene();
}

function drawScene() {
  const shown = { ...scene, side: side(), tickRate: overview.tick_rate };
  const chosen = past.links.get(scene.client);
  render(byId('map-title'), chosen ? ['What ', el('bdi', linkName(chosen)), side() === 'server' ? ' sees' : ' has'] : 'No client');
  showEntities(shown);
  showMap(shown);
}

const refreshOverview = repeat(overviewInterval, async () => {
  const client = choice.scope === 'all' ? undefined : choice.client;
  const answer = await ask('overview', { client });
  if (!answer) return;
  // The game has been started anew.
  if (overview && (answer.seconds < overview.seconds || !answer.server !== !overview.server)) location.reload();
  overview = answer;
  past.add(overview);
  if (overview.server) showBytes(overview, client);
  else showRollbacks(overview);
  const clients = overview.links.client;
  if (!clients.includes(choice.client) && choice.client !== clients[0]) choose({ client: clients[0] });
  draw();
});

const refreshChart = repeat(chartInterval, async () => {
  const asked = { ...choice };
  if (!overview) return;
  const chart = await ask('chart', asked);
  if (!chart) return;
  chart.sightings = rowsOf(chart.sightings);
  if (chart.detail) [chart.detail.sighting] = rowsOf(chart.detail.sighting);
  scene = { ...asked, chart };
  drawScene();
});

function choose(change) {
  Object.assign(choice, change);
  history.replaceState(null, '', `#${queryOf(choice)}`);
  if ('client' in change || 'scope' in change) refreshOverview();
  refreshChart();
  draw();
}

onClick('client', (client) => choose({ client: Number(client) }));
onClick('scope', (scope) => choose({ scope }));
onClick('entity', (entity) => choose({ entity: Number(entity) }));
startMap((entity) => choose({ entity }));
byId('search').value = choice.search ?? '';
byId('search').oninput = ({ target }) => choose({ search: target.value.trim() });
byId('pause').onclick = ({ target }) => {
  paused = !paused;
  target.setAttribute('aria-pressed', paused);
  showWell();
};
addEventListener('resize', draw);
matchMedia('(prefers-color-scheme: dark)').onchange = draw;
