// How an entity's standing with a client is put in words and colours.

import { milliseconds } from './format.js';

/** Each is drawn over those before it. */
export const bands = {
  local: 'Local',
  hollow: 'Out of view',
  teal: 'Up to date',
  blue: '< 250 ms behind',
  amber: '< 1 s',
  red: 'Longer',
  violet: 'Waits on a reference',
};

export function bandOf({ in_view: inView, reason, behind }, tickRate) {
  if (!inView) return reason === 'not_replicated' ? 'local' : 'hollow';
  if (reason === 'waiting_on_reference') return 'violet';
  if (reason === 'server_silent') return 'red';
  if (reason === 'in_hand_off') return 'blue';
  if (behind === 0) return 'teal';
  return behind < tickRate / 4 ? 'blue' : behind < tickRate ? 'amber' : 'red';
}

export const isHeldUp = ({ in_view: inView, reason }) =>
  inView && reason !== 'up_to_date' && reason !== 'in_flight';

export const reasonText = ({ reason }) => reason[0].toUpperCase() + reason.slice(1).replaceAll('_', ' ');

export const lagText = ({ behind }, tickRate) => `${milliseconds(behind / tickRate)} behind`;
