/** Tells which entities have entered or left each client's radius, which Colyseus leaves to games. */
export class Grid {
  constructor(scene) {
    this.radius = scene.radius_m;
    this.edge = scene.side_m / 2;
    this.cellSize = this.radius / 4;
    this.width = Math.floor(scene.side_m / this.cellSize) + 1;

    this.xs = new Float64Array(scene.entities);
    this.ys = new Float64Array(scene.entities);
    this.cells = new Int32Array(scene.entities);
    this.starts = new Int32Array(this.width ** 2 + 1);
    this.sorted = new Int32Array(scene.entities);
    this.sortedXs = new Float64Array(scene.entities);
    this.sortedYs = new Float64Array(scene.entities);

    this.seen = Array.from({ length: scene.clients }, () => []);
    this.marks = new Int32Array(scene.entities);
    this.mark = 0;
  }

  line(coordinate) {
    const line = Math.floor((coordinate + this.edge) / this.cellSize);
    return Math.min(Math.max(line, 0), this.width - 1);
  }

  place(index, x, y) {
    this.xs[index] = x;
    this.ys[index] = y;
    this.cells[index] = this.line(y) * this.width + this.line(x);
  }

  /** Sorts the entities by cell. Call it once a tick, before `look`. */
  sort() {
    const { cells, starts } = this;
    starts.fill(0);
    for (let index = 0; index < cells.length; ++index) ++starts[cells[index]];
    for (let cell = 1; cell < starts.length; ++cell) starts[cell] += starts[cell - 1];
    for (let index = 0; index < cells.length; ++index) {
      const at = --starts[cells[index]];
      this.sorted[at] = index;
      this.sortedXs[at] = this.xs[index];
      this.sortedYs[at] = this.ys[index];
    }
  }

  /** Client `client` looks from the entity of the same number. */
  look(client, entered, left) {
    const { marks, radius, starts, sorted, sortedXs, sortedYs } = this;
    const [x, y, seen] = [this.xs[client], this.ys[client], this.seen[client]];
    const before = ++this.mark;
    const now = ++this.mark;
    for (const index of seen) marks[index] = before;

    const [first, last] = [this.line(x - radius), this.line(x + radius)];
    for (let row = this.line(y - radius); row <= this.line(y + radius); ++row) {
      const end = starts[row * this.width + last + 1];
      for (let at = starts[row * this.width + first]; at < end; ++at) {
        const dx = sortedXs[at] - x;
        const dy = sortedYs[at] - y;
        if (dx * dx + dy * dy > radius * radius) continue;
        const index = sorted[at];
        if (marks[index] !== before) {
          seen.push(index);
          entered(client, index);
        }
        marks[index] = now;
      }
    }

    let kept = 0;
    for (const index of seen) {
      if (marks[index] === now) seen[kept++] = index;
      else left(client, index);
    }
    seen.length = kept;
  }
}
