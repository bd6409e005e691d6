// Plays a scene on @colyseus/schema. The argument is entangle-bench's JSON for that scene.
//
// The terms favour the peer: there are no acknowledgements or packet headers, and writing the
// fields, which is where it detects changes, is not timed.

import { Decoder, Encoder, StateView, schema, t } from "@colyseus/schema";
import { Crowd } from "./crowd.js";
import { Grid } from "./grid.js";

const WARM_UP_TICKS = 60;
const scene = JSON.parse(process.argv[2]);
const spatial = scene.radius_m !== undefined;

// Centimetres, in the smallest type that holds them.
const coordinate = () => (scene.side_m * 50 < 2 ** 15 ? t.int16() : t.number());
const Entity = schema(
  { x: coordinate(), y: coordinate(), z: coordinate(), yaw: t.uint16(), health: t.uint8() },
  "Entity",
);
const World = schema({ entities: spatial ? t.map(Entity).view() : t.map(Entity) }, "World");

function quantise(body, into) {
  into.x = Math.round(body.x * 100);
  into.y = Math.round(body.y * 100);
  into.z = 0;
  into.yaw = Math.round((body.heading / (2 * Math.PI)) * 1024) & 1023;
  into.health = body.health;
  return into;
}

class Room {
  constructor(crowd) {
    Encoder.BUFFER_SIZE = 32 * 2 ** 20;
    this.crowd = crowd;
    this.world = new World();
    this.encoder = new Encoder(this.world);
    this.grid = spatial ? new Grid(scene) : null;
    this.views = spatial ? Array.from({ length: scene.clients }, () => new StateView()) : null;
    this.entities = crowd.bodies.map(() => new Entity());
    this.entities.forEach((entity, index) => {
      this.write(index);
      this.world.entities.set(String(index), entity);
    });
  }

  write = (index) => {
    const body = this.crowd.bodies[index];
    quantise(body, this.entities[index]);
    this.grid?.place(index, body.x, body.y);
  };
  enter = (client, index) => this.views[client].add(this.entities[index]);
  leave = (client, index) => this.views[client].remove(this.entities[index]);

  /** Returns the bytes for all clients, and the patch for the first. */
  send() {
    const cursor = { offset: 0 };
    let first = this.encoder.encode(cursor);
    let bytes = first.length * scene.clients;
    if (spatial) {
      const shared = cursor.offset;
      bytes = 0;
      this.grid.sort();
      for (let client = 0; client < scene.clients; ++client) {
        this.grid.look(client, this.enter, this.leave);
      }
      this.views.forEach((view, client) => {
        cursor.offset = shared;
        const patch = this.encoder.encodeView(view, shared, cursor);
        bytes += patch.length;
        if (client === 0) first = patch;
      });
    }
    this.encoder.discardChanges();
    return { bytes, first };
  }
}

/** Counts the entities that the first client has wrong, lacks, or should not have. */
function countMismatches(crowd, copy) {
  const [eye] = crowd.bodies;
  let mismatches = 0;
  crowd.bodies.forEach((body, index) => {
    const held = copy.entities.get(String(index));
    const inside = !spatial || Math.hypot(body.x - eye.x, body.y - eye.y) <= scene.radius_m;
    const fields = Object.entries(quantise(body, {}));
    const right = inside ? fields.every(([name, value]) => held?.[name] === value) : !held;
    if (!right) ++mismatches;
  });
  return mismatches;
}

const median = (values) => values.sort((a, b) => a - b)[(values.length - 1) >> 1];

const crowd = new Crowd(scene);
const room = new Room(crowd);
const copy = new World();
const decoder = new Decoder(copy);
decoder.decode(room.send().first);

const [cpu, wall] = [[], []];
let total = 0;
for (let tick = -WARM_UP_TICKS; tick < scene.ticks; ++tick) {
  crowd.advance(room.write);
  const [cpuStart, start] = [process.cpuUsage(), performance.now()];
  const { bytes, first } = room.send();
  const [end, used] = [performance.now(), process.cpuUsage(cpuStart)];
  decoder.decode(first);
  if (tick >= 0) {
    wall.push(end - start);
    cpu.push((used.user + used.system) / 1000);
    total += bytes;
  }
}

console.log(
  JSON.stringify({
    cpu_ms_per_tick: median(cpu),
    wall_ms_per_tick: median(wall),
    bytes_per_client_tick: total / scene.ticks / scene.clients,
    peak_rss_mib: process.resourceUsage().maxRSS / 1024,
    world_checksum: crowd.checksum(),
    mismatches: countMismatches(crowd, copy),
  }),
);
