import { byId, el, onClick, render } from './dom.js';
import { bitRate, count, percent } from './format.js';

const windowSeconds = 10;
const colours = { field: 'blue', message: 'violet', overhead: 'grey' };

let client;
/** The recent running totals, oldest first. */
let readings = [];
/** Rows that the user has opened or closed. At first the largest at each level is open. */
const opened = new Map();

const pathOf = ({ kind, archetype, component, name }) =>
  ({ field: [archetype, component, name], message: ['Messages', name], overhead: ['Overhead', name] })[kind].filter(Boolean);

/** What was spent between two readings, by archetype, component and field. */
function treeOf(before, after) {
  const root = { bits: 0, key: '', children: new Map() };
  const add = (item, bits) => {
    let node = root;
    root.bits += bits;
    for (const name of pathOf(item)) {
      const key = `${node.key}/${item.kind}:${encodeURIComponent(name)}`;
      if (!node.children.has(key)) node.children.set(key, { name, key, kind: item.kind, bits: 0, children: new Map() });
      node = node.children.get(key);
      node.bits += bits;
    }
  };
  for (const item of after.items) add(item, item.bits);
  for (const item of before.items) add(item, -item.bits);
  return root;
}

function rowsUnder(parent, depth, total, seconds) {
  const nodes = [...parent.children.values()].filter((node) => node.bits > 0);
  return nodes.sort((one, other) => other.bits - one.bits).flatMap((node, index) => {
    if (!opened.has(node.key)) opened.set(node.key, index === 0);
    const open = opened.get(node.key);
    const name = el('bdi', node.name);
    return [el(`tr.depth-${depth}`,
      el('th', node.children.size ? el('button', { 'data-row': node.key, 'aria-expanded': open }, name) : el('span', name)),
      el('td', bitRate(node.bits / seconds)),
      el('td', percent(node.bits / total)),
      el('td.share', el(`.bar.${colours[node.kind]}`, { style: `width:${100 * node.bits / total}%` }))),
    ...(open ? rowsUnder(node, depth + 1, total, seconds) : [])];
  });
}

function draw() {
  const [before, after] = [readings[0], readings.at(-1)];
  const seconds = after?.seconds - before?.seconds;
  const tree = seconds > 0 && treeOf(before, after);
  render(byId('bytes-note'), tree && `${bitRate(tree.bits / seconds)} over the last ${count(after.time - before.time)} s` +
    (client === undefined ? ', for an average client of a rolling sample' : ''));
  render(byId('byte-table'), tree?.bits > 0
    ? el('table', rowsUnder(tree, 0, tree.bits, seconds))
    : el('p.empty', readings.length > 2 ? 'Nothing is being sent.' : 'Measuring…'));
}

onClick('row', (key) => {
  opened.set(key, !opened.get(key));
  draw();
});

/** Takes an overview that was asked for with this client, or with none for a sample of all. */
export function showBytes({ bytes, seconds }, askedFor) {
  const continues = askedFor === client && bytes?.seconds >= readings.at(-1)?.seconds;
  const recent = continues ? readings.filter(({ time }) => time > seconds - windowSeconds - 0.5) : [];
  readings = bytes ? [...recent, { ...bytes, time: seconds }] : [];
  client = askedFor;
  draw();
}
