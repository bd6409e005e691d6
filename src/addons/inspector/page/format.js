export const count = (number) => Math.round(number).toLocaleString('en');

/** About three digits. */
export function figure(number) {
  const digits = number >= 99.5 ? 0 : number >= 9.95 ? 1 : 2;
  return number.toLocaleString('en', { maximumFractionDigits: digits });
}

export const milliseconds = (seconds) => `${figure(seconds * 1000)} ms`;
export const percent = (share) => `${(share * 100).toFixed(1)}%`;

export function bitRate(bits) {
  if (bits < 1e3) return `${count(bits)} bit/s`;
  return bits < 1e6 ? `${figure(bits / 1e3)} kbit/s` : `${figure(bits / 1e6)} Mbit/s`;
}

/** The least of 1, 2 or 5 times a power of ten that is at least this. */
export function roundUp(number) {
  const power = 10 ** Math.floor(Math.log10(number));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= number);
}

export const entityNumber = ({ id, entity }) => (id ? `#${id}` : `e${entity}`);
export const entityName = ({ label, archetype }) => label || archetype || 'Entity';

/** Turns an object of columns into an array of rows. */
export function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, index) =>
    Object.fromEntries(names.map((name) => [name, columns[name][index]])));
}
