import { byId, el, prepare, render } from './dom.js';
import { bitRate, figure, milliseconds, percent, roundUp } from './format.js';
import { spanSeconds } from './history.js';

const phases = ['receive', 'simulate', 'capture', 'interest', 'encode', 'send'];

// The layers of a graph are stacked. A limit is drawn dashed, if it is near enough to matter.
const roundTrip = { title: 'Round trip', text: milliseconds, least: 0.01, layers: { roundTrip: 'blue' } };
const loss = { title: 'Loss', text: percent, least: 0.02, layers: { loss: 'red' } };
const graphsOf = {
  server: [
    roundTrip,
    loss,
    { title: 'Rate', text: bitRate, least: 2000, layers: { sent: 'teal' }, limit: 'budget' },
    {
      title: 'Tick time', text: milliseconds, least: 1e-5, whole: true,
      layers: Object.fromEntries(phases.map((name, index) =>
        [name, ['grey', 'violet', 'blue', 'teal', 'amber', 'red'][index]])),
    },
  ],
  client: [
    roundTrip,
    loss,
    { title: 'Received', text: bitRate, least: 2000, layers: { received: 'teal' } },
    { title: 'Rollbacks', text: (rate) => `${figure(rate)} a second`, least: 2, whole: true, layers: { rollbacks: 'amber' } },
  ],
};

class Graph {
  #head = el('header');
  #canvas = el('canvas');
  #key = el('.key');
  #points = [];
  /** From 0 at the left edge to 1 at the right, while the pointer is on it. */
  #pointer;

  constructor(design) {
    this.design = design;
    this.node = el('figure.card', { 'aria-label': design.title }, this.#head, el('.plot', this.#canvas, this.#key));
    const point = (place) => {
      this.#pointer = place;
      this.#draw();
    };
    this.#canvas.onpointermove = ({ offsetX }) => point(offsetX / this.#canvas.clientWidth);
    this.#canvas.onpointerleave = () => point(undefined);
  }

  show(points) {
    this.#points = points.filter((point) => Number.isFinite(this.#total(point)));
    this.#draw();
  }

  #total(point, layers = Object.keys(this.design.layers)) {
    return layers.reduce((sum, name) => sum + point[name], 0);
  }

  #draw() {
    const { title, text, layers, limit } = this.design;
    const points = this.#points;
    const newest = points.at(-1);
    // The graph widens from ten seconds to its whole span, so that it is never mostly blank.
    const span = Math.min(Math.max(newest?.seconds - points[0]?.seconds, 10), spanSeconds);
    const placeOf = (point) => 1 - (newest.seconds - point.seconds) / span;
    const shown = points.findLast((point) => !(placeOf(point) > this.#pointer)) ?? points[0];
    const age = shown && shown !== newest && ` ${Math.round(newest.seconds - shown.seconds)} s ago`;
    const budget = shown?.[limit] > 0 && el('small', ` of ${text(shown[limit])} ${limit}`);
    render(this.#head, el('h2', title, el('small', age)),
      el('strong', shown ? text(this.#total(shown)) : '–', budget));
    const names = Object.keys(layers);
    render(this.#key, (names.length > 1 && shown ? names : []).toReversed().map((name) =>
      el('', el(`i.dot.${layers[name]}`), name, el('b', (shown[name] * 1000).toFixed(2)))));
    this.#plot(placeOf, age && shown);
  }

  #plot(placeOf, marked) {
    const { text, least, layers, limit } = this.design;
    const points = this.#points;
    const { pen, width, height, colour } = prepare(this.#canvas);
    const peak = Math.max(least, ...points.map((point) => this.#total(point)));
    const limits = points.map((point) => point[limit]).filter((value) => value < 12 * peak);
    const top = roundUp(Math.max(peak, ...limits) * 1.02);
    const y = (value) => height - 1 - (height - 16) * value / top;
    const trace = (valueOf) => {
      pen.beginPath();
      for (const point of points) pen.lineTo(width * placeOf(point), y(valueOf(point)));
    };

    pen.fillStyle = colour('line');
    for (const level of [0, top / 2, top]) pen.fillRect(0, Math.round(y(level)), width, 1);
    pen.fillStyle = colour('faint');
    pen.fillText(text(top), 0, 10);
    if (!points.length) return;

    const names = Object.keys(layers);
    pen.lineWidth = 1.5;
    pen.lineJoin = 'round';
    names.forEach((name, index) => {
      pen.strokeStyle = pen.fillStyle = colour(layers[name]);
      trace((point) => this.#total(point, names.slice(0, index + 1)));
      if (names.length === 1) pen.stroke();
      for (const point of points.toReversed()) {
        pen.lineTo(width * placeOf(point), y(this.#total(point, names.slice(0, index))));
      }
      pen.globalAlpha = names.length === 1 ? 0.14 : 0.85;
      pen.fill();
      pen.globalAlpha = 1;
    });
    pen.strokeStyle = pen.fillStyle = colour('muted');
    if (limits.length) {
      pen.setLineDash([4, 4]);
      trace((point) => point[limit]);
      pen.stroke();
    }
    if (marked) pen.fillRect(width * placeOf(marked), 15, 1, height);
  }
}

let graphs;

export function showGraphs(side, history, link) {
  if (!graphs) {
    graphs = graphsOf[side].map((design) => new Graph(design));
    byId('graphs').append(...graphs.map((graph) => graph.node));
  }
  for (const graph of graphs) graph.show(graph.design.whole ? history.points : link?.points ?? []);
}
