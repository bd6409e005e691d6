// The game sends running totals. Rates, and their past, are worked out here.

import { rowsOf } from './format.js';

export const spanSeconds = 60;
/** Overviews closer together than this make a noisy rate. */
const minInterval = 0.4;

function append(points, point) {
  points.push(point);
  while (points[0].seconds < point.seconds - spanSeconds) points.shift();
}

export class History {
  /** Of the whole server or client. */
  points = [];
  /** By client. */
  links = new Map();
  #last;

  add(overview) {
    const seconds = overview.seconds - this.#last?.seconds;
    if (seconds >= 0 && seconds < minInterval) return;
    const last = this.#last;
    this.#last = overview;
    const rate = (group, name) => (overview[group]?.[name] - last?.[group]?.[name]) / seconds;
    const ticks = (overview.tick - last?.tick) / seconds;
    const phases = Object.keys(overview.phases ?? {}).map((name) => [name, rate('phases', name) / ticks]);
    append(this.points, {
      seconds: overview.seconds,
      sent: 8 * rate('server', 'sent_bytes_total'),
      rollbacks: rate('prediction', 'rollbacks_total'),
      ...Object.fromEntries(phases),
    });

    const sends = overview.tick_rate * rate('server', 'sends_total') / ticks;
    this.links = new Map(rowsOf(overview.links).map((totals) => {
      const { points = [], totals: before } = this.links.get(totals.client) ?? {};
      const bits = (name) => Math.max(8 * (totals[name] - before?.[name]) / seconds, 0);
      const point = {
        seconds: overview.seconds,
        roundTrip: totals.round_trip_seconds,
        loss: totals.loss_ratio,
        sent: bits('sent_bytes_total'),
        received: bits('received_bytes_total'),
        budget: 8 * totals.budget_bytes * sends,
        waiting: totals.waiting_entities,
      };
      append(points, point);
      return [totals.client, { ...point, client: totals.client, name: totals.name, totals, points }];
    }));
  }
}
