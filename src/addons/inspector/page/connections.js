import { List, byId, chip, el } from './dom.js';
import { bitRate, count, milliseconds, percent } from './format.js';

let links = [];
let chosen;

export const linkName = ({ client, name }) => name || `Client ${client}`;

function health({ loss, roundTrip, waiting }) {
  if (loss >= 0.15 || roundTrip >= 0.5) return 'red';
  return loss >= 0.05 || roundTrip >= 0.25 || waiting > 0 ? 'amber' : 'teal';
}

const list = new List(byId('links'), 50, (link) => chip('client', link.client, link.client === chosen,
  el('span.line', el(`i.dot.${health(link)}`), el('bdi.name', linkName(link)),
    el('small', link.waiting > 0 ? `${count(link.waiting)} waiting` : link.name && `client ${link.client}`)),
  el('span.figures', el('span', milliseconds(link.roundTrip)), el('span', percent(link.loss)),
    el('span', Number.isFinite(link.sent) ? bitRate(link.sent) : '–'))));

function draw() {
  const wanted = byId('filter').value.trim().toLowerCase();
  const order = byId('order').value;
  const shown = links.filter((link) => `${link.client} ${linkName(link)}`.toLowerCase().includes(wanted));
  if (order !== 'client') shown.sort((one, other) => (other[order] || 0) - (one[order] || 0));
  list.show(shown, links.length ? 'No connection matches.' : 'No client has joined yet.');
}

byId('filter').oninput = byId('order').onchange = draw;

export function showConnections(history, client) {
  links = [...history.links.values()];
  chosen = client;
  draw();
}
