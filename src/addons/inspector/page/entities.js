import { List, byId, chip, el, onClick, render } from './dom.js';
import { count, entityName, entityNumber } from './format.js';
import { bandOf, isHeldUp, lagText, reasonText } from './standing.js';

const groups = {
  All: () => true,
  'Held up': isHeldUp,
  Hidden: (sighting) => !sighting.in_view,
};

let group = 'All';
let scene;

const list = new List(byId('sightings'), 28, (sighting) =>
  chip('entity', sighting.entity, sighting.entity === scene.entity, el('span.line',
    el(`i.dot.${bandOf(sighting, scene.tickRate)}`),
    el('bdi.name', entityName(sighting)),
    el('span.number', entityNumber(sighting), sighting.server && ' · ghost'),
    el('small', sighting.reason === 'in_flight' ? lagText(sighting, scene.tickRate) : reasonText(sighting)))));

/** Named entities first, in an order that holds still while they move. */
const inOrder = (one, other) => !one.label - !other.label || !one.id - !other.id || one.entity - other.entity;

function drawList() {
  const { chart, search } = scene;
  const matching = chart.sightings.filter((sighting) => !search || sighting.found);
  const total = search ? chart.found : chart.in_view + chart.hidden;
  render(byId('census'), matching.length < total
    ? `nearest ${count(matching.length)} of ${count(total)}`
    : `${count(chart.in_view)} in view, ${count(chart.hidden)} not`);
  render(byId('groups'), Object.entries(groups).map(([name, belongs]) =>
    chip('group', name, name === group, name, el('small', count(matching.filter(belongs).length)))));
  const nowhere = scene.side === 'server'
    ? 'The server has no such entity.'
    : "This client has no such entity. The server's inspector tells why.";
  list.show(matching.filter(groups[group]).sort(inOrder), search && !matching.length ? nowhere : 'None.');
}

function componentTable({ name, note, fields }) {
  return el('table.values',
    el('caption', el('bdi', name), el('small', note)),
    fields.map(([field, value]) => el('tr', el('th', field), el('td', el('bdi', value)))));
}

function detailContent() {
  const { chart: { detail }, entity, tickRate } = scene;
  if (!detail) {
    return el('p.empty', entity === undefined
      ? 'Click an entity on the map or in the list, in view or not, to see its values and why the client has it, lags on it or lacks it.'
      : 'That entity is gone.');
  }
  const { sighting, cause } = detail;
  const band = bandOf(sighting, tickRate);
  const facts = [sighting.label && sighting.archetype, sighting.id && `local e${sighting.entity}`,
    detail.owner && `owned by client ${detail.owner}`];
  return [
    el('h2', el('bdi', entityName(sighting)), ' ', el('span.number', entityNumber(sighting))),
    el('p.note', facts.filter(Boolean).join(' · ')),
    el(`.verdict.${band}`,
      el('span.line', el(`i.dot.${band}`), el('b', reasonText(sighting)),
        el('small', sighting.behind > 0 && lagText(sighting, tickRate))),
      el('p', { id: 'explanation' }, detail.text),
      cause && el('button', { 'data-entity': cause.entity }, `Go to ${entityName(cause)} ${entityNumber(cause)}`)),
    ...detail.components.map(componentTable),
  ];
}

onClick('group', (name) => {
  group = name;
  drawList();
});

export function showEntities(newScene) {
  scene = newScene;
  drawList();
  render(byId('detail'), detailContent());
}
