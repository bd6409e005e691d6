// Runs each scene on Entangle and on Colyseus in turn, and prints the ratios.

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const SCENES = ["arena", "crowd", "idle", "mega"];
const USAGE = `usage: ./dev bench compare [${SCENES.join("|")}]... [--ticks N] [--json]`;

function runForJson(program, args) {
  const output = execFileSync(program, args, { encoding: "utf8", stdio: ["ignore", "pipe", 2] });
  return JSON.parse(output.trim().split("\n").at(-1));
}

function compare(bench, scene, ticks) {
  console.error(`${scene}: Entangle`);
  const ours = runForJson(bench, [scene, "--ticks", ticks, "--json"]);
  console.error(`${scene}: Colyseus`);
  const peer = fileURLToPath(new URL("colyseus.js", import.meta.url));
  const theirs = runForJson(process.execPath, [peer, JSON.stringify(ours)]);

  if (theirs.mismatches > 0) throw new Error(`${scene}: Colyseus's client does not match`);
  if (Math.abs(ours.world_checksum - theirs.world_checksum) > 0.01) {
    throw new Error(`${scene}: the two programs did not play the same game`);
  }
  // Node's compiler and collector run on other threads, which the peer is not charged for.
  const theirTime = Math.min(theirs.cpu_ms_per_tick, theirs.wall_ms_per_tick);
  return {
    entangle: ours,
    colyseus: { ...theirs, cpu_ms_per_tick: theirTime },
    cpu_ratio: ours.cpu_ms_per_tick / theirTime,
    bytes_ratio: ours.bytes_per_client_tick / theirs.bytes_per_client_tick,
  };
}

function printTable(results) {
  const share = (ratio) => (ratio < 1 ? `1/${(1 / ratio).toFixed(1)}` : `${ratio.toFixed(2)}x`);
  const row = (name, ...cells) =>
    console.log(name.padEnd(8) + cells.map((cell) => cell.padStart(13)).join(""));
  console.log(`${"".padEnd(8)}${"CPU, ms a tick".padStart(39)}${"bytes a client and tick".padStart(39)}`);
  row("", "Entangle", "Colyseus", "ratio", "Entangle", "Colyseus", "ratio");
  for (const [scene, { entangle, colyseus, cpu_ratio, bytes_ratio }] of Object.entries(results)) {
    const both = (key, digits) => [entangle, colyseus].map((side) => side[key].toFixed(digits));
    row(
      scene,
      ...both("cpu_ms_per_tick", 3),
      share(cpu_ratio),
      ...both("bytes_per_client_tick", 1),
      share(bytes_ratio),
    );
  }
}

function main([bench, ...args]) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { json: { type: "boolean" }, help: { type: "boolean" }, ticks: { type: "string" } },
  });
  if (values.help) return console.log(USAGE);
  const unknown = positionals.find((scene) => !SCENES.includes(scene));
  if (unknown) throw new Error(`${JSON.stringify(unknown)} is no scene to compare\n${USAGE}`);

  const results = {};
  for (const scene of positionals.length > 0 ? positionals : ["arena", "crowd", "idle"]) {
    results[scene] = compare(bench, scene, values.ticks ?? "300");
  }
  if (values.json) console.log(JSON.stringify(results));
  else printTable(results);
}

try {
  main(process.argv.slice(2));
} catch (error) {
  console.error(`compare: ${error.message}`);
  process.exitCode = 1;
}
