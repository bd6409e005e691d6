// How an entity's standing with a client is put in words and colours.

import { milliseconds } from './format.js';

/** In the order of the legend, and each drawn over those before it but for the last. */
export const bands = {
  teal: 'Up to date',
  blue: 'Under 250 ms behind',
  amber: 'Under 1 s',
  red: 'More',
  violet: 'Waits on a reference',
  hollow: 'Out of view',
};

export function bandOf({ in_view: inView, reason, behind }, tickRate) {
  if (!inView) return 'hollow';
  if (reason === 'waiting_on_reference') return 'violet';
  if (behind === 0) return 'teal';
  return behind < tickRate / 4 ? 'blue' : behind < tickRate ? 'amber' : 'red';
}

export const isHeldUp = ({ in_view: inView, reason }) =>
  inView && reason !== 'up_to_date' && reason !== 'in_flight';

export const reasonText = ({ reason }) => reason[0].toUpperCase() + reason.slice(1).replaceAll('_', ' ');

export const lagText = ({ behind }, tickRate) => `${milliseconds(behind / tickRate)} behind`;
