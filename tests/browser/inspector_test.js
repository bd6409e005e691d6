// Drives the inspector's page in Chromium, against an arena of several processes. See ./dev browser.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { after, before, test } from 'node:test';
import { chromium } from 'playwright-core';

const arena = `${process.env.BUILD}/release/bin/arena`;
const markup = '<script>alert(1)</script><img src=x onerror=alert(2)>';
const programs = [];
let browser;
let gamePort;
let serverPage;
let clientPage;

/** Starts the arena, and gives what the pattern captures once it has printed that. */
function start(pattern, ...options) {
  const program = spawn(arena, [...options, '--seconds', '600'], { stdio: 'pipe' });
  programs.push(program);
  let output = '';
  return new Promise((resolve, reject) => {
    program.on('exit', () => reject(new Error(`the arena ended early:\n${output}`)));
    program.stderr.on('data', (text) => { output += text; });
    program.stdout.on('data', (text) => {
      const match = pattern.exec(output += text);
      if (match) resolve(match.slice(1));
    });
  });
}

const join = (count, ...options) =>
  start(/(?:client at (\S+)\n)?All \d+ bots/, 'bots', count, '127.0.0.1', '--port', gamePort, ...options);

/** Opens a page, and fails the test if that has an error, opens a dialog or asks another site. */
async function open(context, address, settings = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 1000 }, ...settings });
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(address) || faults.push(request.url()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  await page.locator('#sightings button').first().waitFor();
  return page;
}

const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const click = (page, selector, hasText) => page.locator(selector, { hasText }).first().click();
const photograph = (page, name) => page.screenshot({ path: `${process.env.BUILD}/screenshots/${name}.png` });

/** Moves over the map until its tooltip has these words, and gives that place. */
function findOnMap(page, words) {
  return page.locator('#map').evaluate((map, wanted) => {
    const { left, top, width, height } = map.getBoundingClientRect();
    const tip = document.getElementById('tip');
    for (let y = 60; y < height - 60; y += 8) {
      for (let x = 8; x < width; x += 8) {
        map.dispatchEvent(new PointerEvent('pointermove', { clientX: left + x, clientY: top + y }));
        if (!tip.hidden && tip.textContent.includes(wanted)) return { x, y, number: /#\d+/.exec(tip.textContent)[0] };
      }
    }
    return undefined;
  }, words);
}

before(async () => {
  [serverPage, gamePort] = await start(/server at (\S+)\n[^]*port (\d+)\./, 'server', '--port', '0', '--inspect', '0');
  [clientPage] = await join('1', '--name', 'Wanderer', '--delay', '120', '--loss', '3', '--inspect', '0');
  await join('1', '--name', 'Straggler', '--delay', '300', '--loss', '10');
  await join('3', '--delay', '40');
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ['--disable-gpu', '--disable-quic'] });
});

after(async () => {
  await browser?.close();
  for (const program of programs.reverse()) {
    if (program.kill()) await once(program, 'exit');
  }
});

test('a click on the map explains an entity, in view or not', async (context) => {
  const page = await open(context, serverPage);
  await shows(page, '#map-title', 'What Wanderer sees');
  // Entities move, so the page is held still from finding one until the click.
  async function clickOnMap(words, explanation) {
    for (let attempt = 0; attempt < 60; attempt += 1) {
      await page.click('#pause');
      await page.waitForTimeout(700);
      const position = await findOnMap(page, words);
      if (position) {
        await page.click('#map', { position });
        await shows(page, '#detail h2', position.number);
      }
      const text = position && await page.textContent('#explanation');
      await page.click('#pause');
      if (explanation.test(text)) return;
      await page.waitForTimeout(700);
    }
    assert.fail(`no entity was explained as ${explanation}`);
  }
  await clickOnMap('Up to date', /^The client has it, and no newer state is known\.$/);
  await clickOnMap('Outside radius', /^It is outside the client's view: [\d.]+ from a viewpoint whose radius is 30\.$/);
  await shows(page, '#detail table', /Transform.*position\.x-?\d/);
});

test('the list leads to what the client does not see', async (context) => {
  const page = await open(context, serverPage);
  // Long enough to fill the graphs.
  await page.waitForTimeout(20_000);
  await click(page, '#groups button', 'Hidden');
  await page.waitForFunction(() => {
    const rows = [...document.querySelectorAll('#sightings button')];
    rows.findLast((row) => row.textContent.includes('Outside radius'))?.click();
    return document.getElementById('explanation')?.textContent.includes('outside');
  }, undefined, { polling: 1000 });
  await click(page, '#groups button', 'All');
  await page.mouse.move(0, 0);
  await photograph(page, 'light');
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.waitForTimeout(300);
  await photograph(page, 'dark');
});

test('a name that is markup is shown as text', async (context) => {
  await join('1', '--name', markup);
  const page = await open(context, serverPage);
  await click(page, '#links button', markup);
  await shows(page, '#map-title', `What ${markup} sees`);
  await page.fill('#search', '<SCRIPT>');
  await page.waitForFunction(() => document.querySelectorAll('#sightings button').length === 1);
  await click(page, '#sightings button', markup);
  await shows(page, '#detail h2', markup);
  await shows(page, '#detail td', `"${markup}"`);
  assert.equal(await page.locator('body script, body img:not([src="icon.svg"])').count(), 0);
  await photograph(page, 'markup');

  await page.reload();
  await shows(page, '#detail h2', markup);
});

test('the graphs and the bytes follow the chosen client', async (context) => {
  const page = await open(context, serverPage);
  await page.selectOption('#order', 'roundTrip');
  await click(page, '#links button');
  await shows(page, '#map-title', 'Straggler');
  await shows(page, 'figure[aria-label="Round trip"] strong', /^[3-9]\d\d ms$/);
  await shows(page, 'figure[aria-label="Rate"] strong', /kbit\/s of .* budget$/);
  await shows(page, 'figure[aria-label="Tick time"] .key', /encode.*interest.*capture.*simulate/);
  await shows(page, '#bytes tr.depth-2', /(position|rotation|linear).*bit\/s/);
  await click(page, '#scopes button', 'All clients');
  await shows(page, '#bytes-note', 'average client');
  await shows(page, '#bytes button', 'Overhead');
  await page.locator('#bytes button[aria-expanded=false]', { hasText: 'Overhead' }).evaluateAll(([closed]) => closed?.click());
  await shows(page, '#bytes tr', 'packet headers');
});

test('a client lists its rollbacks', async (context) => {
  const page = await open(context, clientPage, { colorScheme: 'dark' });
  await shows(page, '#rollback-table td.code', /^\w+\.\w+/);
  await click(page, '#rollback-table button', 'Wanderer');
  await shows(page, '#detail h2', 'Wanderer');
  assert.equal(await page.isVisible('#connections'), false);
  await page.waitForTimeout(4000);
  await photograph(page, 'client');
});

test('a thousand connections can be scrolled and searched, on a small screen too', async (context) => {
  const page = await open(context, serverPage, { viewport: { width: 1024, height: 1000 } });
  // The real connections, each repeated under new numbers.
  await page.route('**/overview?*', async (route) => {
    const json = await (await route.fetch()).json();
    for (const [name, cells] of Object.entries(json.links)) {
      json.links[name] = Array.from({ length: 1000 }, (_, index) => (name === 'client' ? index + 1 : cells[index % cells.length]));
    }
    await route.fulfill({ json });
  });
  await shows(page, '#links [data-client="11"]');
  assert.ok(await page.locator('#links button').count() < 40);
  await page.locator('#links').evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await shows(page, '#links [data-client="1000"]');
  await photograph(page, 'crowd');
  await page.fill('#filter', '777');
  await page.waitForFunction(() => document.querySelectorAll('#links button').length === 1);
  await page.setViewportSize({ width: 420, height: 1800 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 420);
  await photograph(page, 'narrow');
  await page.unrouteAll({ behavior: 'wait' });
});

test('a busy port stops the arena with a clear message', () => {
  const { port } = new URL(serverPage);
  const second = spawnSync(arena, ['server', '--port', '0', '--inspect', port, '--seconds', '1'], { encoding: 'utf8' });
  assert.equal(second.status, 1);
  assert.match(second.stderr, new RegExp(`inspector cannot listen on 127.0.0.1:${port}: Address already in use`));
});

test('the page says so when the game has gone', async (context) => {
  const page = await open(context, serverPage);
  await shows(page, '#status', 'Live');
  programs[0].kill();
  await shows(page, '#status', 'not answering');
});
