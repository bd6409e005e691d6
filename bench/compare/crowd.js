// The game of a scene, step for step as in scene/crowd.cpp.

const RATE = 30;

function mix(x) {
  x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
  x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
  return (x ^ (x >>> 16)) >>> 0;
}

class Random {
  constructor(seed) {
    this.state = mix(seed) | 0;
  }

  between(low, high) {
    this.state = (this.state + 0x9e3779b9) | 0;
    return low + (high - low) * (mix(this.state) / 2 ** 32);
  }

  below(count) {
    return Math.floor(this.between(0, count));
  }
}

class Body {
  constructor(index, edge) {
    this.random = new Random(index + 1);
    this.x = this.random.between(-edge, edge);
    this.y = this.random.between(-edge, edge);
    this.heading = this.random.between(-Math.PI, Math.PI);
    this.speed = this.random.between(1, 6);
    this.turn = this.random.between(-1.5, 1.5);
    this.health = 100;
  }

  step(edge) {
    if (this.random.between(0, 1) < 1 / 30) this.turn = this.random.between(-1.5, 1.5);
    this.heading += this.turn / RATE;
    this.x += (Math.cos(this.heading) * this.speed) / RATE;
    this.y += (Math.sin(this.heading) * this.speed) / RATE;
    if (Math.abs(this.x) > edge) {
      this.x = Math.sign(this.x) * 2 * edge - this.x;
      this.heading = Math.PI - this.heading;
    }
    if (Math.abs(this.y) > edge) {
      this.y = Math.sign(this.y) * 2 * edge - this.y;
      this.heading = -this.heading;
    }
    this.heading -= 2 * Math.PI * Math.floor(this.heading / (2 * Math.PI) + 0.5);
  }
}

export class Crowd {
  constructor(scene) {
    this.movers = scene.movers;
    this.edge = scene.side_m / 2;
    this.bodies = Array.from({ length: scene.entities }, (_, index) => new Body(index, this.edge));
    this.wounds = new Random(0);
  }

  /** Plays a tick, and calls `changed` with the index of each body that it touches. */
  advance(changed) {
    for (let index = 0; index < this.movers; ++index) {
      this.bodies[index].step(this.edge);
      changed(index);
    }
    for (let wound = 0; wound < Math.floor(this.bodies.length / 100); ++wound) {
      const index = this.wounds.below(this.bodies.length);
      this.bodies[index].health = (this.bodies[index].health + 1 + this.wounds.below(255)) % 256;
      changed(index);
    }
  }

  checksum() {
    return this.bodies.reduce(
      (sum, body) => sum + Math.fround(body.x) + Math.fround(body.y) + body.health,
      0,
    );
  }
}
