// All text enters the page through these, as text nodes. Nothing is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

/** Makes an element from "tag.class.class", its attributes if any, and its children. */
export function el(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag || 'div');
  if (classes.length) node.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) setAttribute(node, name, value);
  node.append(...content.flat().filter((child) => child || child === 0));
  return node;
}

function setAttribute(node, name, value) {
  // The page's policy forbids the attribute, but not the property.
  if (name === 'style') node.style.cssText = value;
  else node.setAttribute(name, value);
}

/** Gives a node these children, keeping the old ones that fit, so that focus and clicks survive. */
export function render(parent, ...content) {
  const children = [...el('', ...content).childNodes];
  children.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (!old.isEqualNode(fresh)) update(old, fresh);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) setAttribute(old, name, value);
  render(old, ...fresh.childNodes);
}

/** Calls back with the `data-NAME` of whatever is clicked, anywhere in the page. */
export function onClick(name, callback) {
  document.addEventListener('click', ({ target }) => {
    const holder = target.closest(`[data-${name}]`);
    if (holder) callback(holder.dataset[name]);
  });
}

export function chip(name, value, pressed, ...content) {
  return el('button', { [`data-${name}`]: value, 'aria-pressed': pressed }, ...content);
}

/** A list of any length, of which only the rows in sight exist. */
export class List {
  #items = [];
  #empty = '';

  constructor(node, rowHeight, makeRow) {
    Object.assign(this, { node, rowHeight, makeRow });
    node.addEventListener('scroll', () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(node);
  }

  show(items, empty) {
    this.#items = items;
    this.#empty = empty;
    this.#draw();
  }

  #draw() {
    const { node, rowHeight } = this;
    const count = Math.ceil(node.clientHeight / rowHeight) + 4;
    const wanted = Math.floor(node.scrollTop / rowHeight) - 2;
    const first = Math.max(0, Math.min(wanted, this.#items.length - count));
    const style = `height:${this.#items.length * rowHeight}px;` +
      `padding-top:${first * rowHeight}px;--row:${rowHeight}px`;
    const rows = this.#items.slice(first, first + count).map(this.makeRow);
    render(node, rows.length ? el('', { style }, rows) : el('p.empty', this.#empty));
  }
}

/** Clears a canvas, fits it to its box and the screen, and gives the page's colours by name. */
export function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext('2d');
  const style = getComputedStyle(canvas);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${style.fontFamily}`;
  return { pen, width, height, colour: (name) => style.getPropertyValue(`--${name}`) };
}
