import { byId, chip, el, onClick, render } from './dom.js';
import { count, entityName, entityNumber } from './format.js';

let rollbacks = [];
let field;

function row(rollback) {
  return el('tr',
    el('td', count(rollback.tick)),
    el('td', el('button', { 'data-entity': rollback.entity }, el('bdi', entityName(rollback)), ' ',
      el('span.number', entityNumber(rollback)))),
    [rollback.field, rollback.predicted, rollback.confirmed].map((text) => el('td.code', el('bdi', text))));
}

function draw() {
  const counts = new Map();
  for (const rollback of rollbacks) counts.set(rollback.field, (counts.get(rollback.field) ?? 0) + 1);
  if (!counts.has(field)) field = undefined;
  render(byId('culprits'), [...counts].sort((one, other) => other[1] - one[1]).map(([name, times]) =>
    chip('field', name, name === field, el('bdi', name), el('small', times))));
  const shown = rollbacks.filter((rollback) => field === undefined || rollback.field === field).reverse();
  render(byId('rollback-table'), shown.length
    ? el('table', el('tr', ['Tick', 'Entity', 'Field', 'Predicted', 'Confirmed'].map((name) => el('th', name))), shown.map(row))
    : el('p.empty', 'None so far: every prediction has matched the server.'));
}

onClick('field', (name) => {
  field = name === field ? undefined : name;
  draw();
});

export function showRollbacks(overview) {
  rollbacks = overview.rollbacks;
  draw();
}
