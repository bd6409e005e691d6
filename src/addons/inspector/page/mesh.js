// @ts-check
// The cells and servers of a mesh, and this server's ghosts and hand-offs.

import { byId, el, prepare, render } from './dom.js';
import { count } from './format.js';

/** @typedef {{ name: string, state: string, load: number, cells: number[] }} Member */
/**
 * @typedef {object} Mesh
 * @property {string} name
 * @property {string} state
 * @property {number} columns
 * @property {number} rows
 * @property {number} room_cells
 * @property {Member[]} members
 * @property {number} entities
 * @property {number} ghosts
 * @property {number} handoffs_in_total
 * @property {number} handoffs_out_total
 * @property {number} clients_in_total
 * @property {number} clients_out_total
 * @property {number} unconfirmed
 * @property {number} recoveries_total
 * @property {number} checkpoints_total
 */

/**
 * It follows from the name alone, so that a server has one colour on every server's page.
 * @param {Member} member
 * @returns {string}
 */
function colourOf({ name, state }) {
  const goldenAngle = 137.5;
  const hue = [...name].reduce((sum, letter) => (sum * 7 + letter.charCodeAt(0) * goldenAngle) % 360, 0);
  return `oklch(70% ${state === 'suspended' ? 0 : 0.13} ${hue})`;
}

/**
 * The cells of rooms go below those of space. This server's have a dot.
 * @param {Mesh} mesh
 * @returns {void}
 */
function drawCells({ name, columns, rows, room_cells: roomCells, members }) {
  const { pen, width, height, colour } = prepare(byId('cells'));
  const size = Math.min(width / columns, height / (rows + Math.ceil(roomCells / columns)));
  const owners = new Map(members.flatMap((member) => member.cells.map((cell) => [cell, member])));
  for (let cell = 0; cell < columns * rows + roomCells; cell += 1) {
    const owner = owners.get(cell);
    const [x, y] = [(cell % columns) * size, Math.floor(cell / columns) * size];
    pen.fillStyle = owner ? colourOf(owner) : colour('grid');
    pen.fillRect(x, y, size * 0.94, size * 0.94);
    if (owner?.name === name) {
      pen.fillStyle = colour('card');
      pen.fillRect(x + size * 0.37, y + size * 0.37, size * 0.2, size * 0.2);
    }
  }
}

/**
 * @param {Member} member
 * @returns {HTMLElement}
 */
function memberRow(member) {
  return el('tr',
    el('th', el('span.line', el('i.dot', { style: `--tint:${colourOf(member)}` }), el('bdi.name', member.name))),
    [member.state, count(member.cells.length), count(member.load)].map((text) => el('td', text)));
}

/**
 * @param {Mesh | undefined} mesh Undefined on a client or a lone server.
 * @returns {void}
 */
export function showMesh(mesh) {
  const card = byId('mesh');
  if (card) card.hidden = !mesh;
  if (!mesh) return;
  render(byId('mesh-note'), 'This is ', el('bdi', mesh.name), `, which is ${mesh.state}`);
  drawCells(mesh);
  render(byId('members'), el('table',
    el('thead', el('tr', ['Server', 'State', 'Cells', 'Load'].map((title) => el('th', title)))),
    mesh.members.map(memberRow)));
  const figures = {
    'Entities stepped here': count(mesh.entities),
    Ghosts: count(mesh.ghosts),
    'Hand-offs in / out': `${count(mesh.handoffs_in_total)} / ${count(mesh.handoffs_out_total)}`,
    'Clients in / out': `${count(mesh.clients_in_total)} / ${count(mesh.clients_out_total)}`,
    'Under way': count(mesh.unconfirmed),
    Checkpoints: count(mesh.checkpoints_total),
    'Dead servers replaced': count(mesh.recoveries_total),
  };
  render(byId('handoffs'), el('table',
    Object.entries(figures).map(([title, text]) => el('tr', el('th', title), el('td', text)))));
}
