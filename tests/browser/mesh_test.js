// Drives the inspector's page of one server of a mesh. See ./dev browser.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { chromium } from 'playwright-core';

test('the page shows cells, ghosts and hand-offs', { timeout: 120_000 }, async (context) => {
  const mesh = spawn(`${process.env.BUILD}/release/bin/entangle-mesh`, ['--inspect', '--seconds', '20']);
  let address;
  for await (const line of createInterface(mesh.stderr)) {
    [address] = /http:\S+/.exec(line) ?? [];
    if (address) break;
  }
  mesh.stderr.resume();
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ['--disable-gpu', '--disable-quic'] });
  context.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1440, height: 1000 } });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  await page.goto(address);

  await page.locator('#mesh-note', { hasText: 'This is A, which is active' }).waitFor();
  const cells = await page.locator('#members td:nth-child(3)').allTextContents();
  assert.equal(cells.length, 4);
  assert.equal(cells.reduce((sum, text) => sum + Number(text), 0), 64);
  await page.locator('#handoffs tr', { hasText: /Ghosts[1-9]/ }).waitFor();
  await page.locator('#handoffs tr', { hasText: /Hand-offs in \/ out[1-9]/ }).waitFor();
  await page.locator('#sightings button', { hasText: 'ghost' }).first().click();
  await page.locator('#explanation', { hasText: /a ghost, of server [B-D]/ }).waitFor();
  await page.screenshot({ path: `${process.env.BUILD}/screenshots/mesh.png` });
  assert.match(await (await fetch(`${address}metrics`)).text(), /^entangle_mesh_stepping 1$/m);
  assert.deepEqual(faults, []);
});
