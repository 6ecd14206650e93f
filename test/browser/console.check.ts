import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { addDeadLetters, withClient } from '../cli/console-support.js';
import { launchChromium, runConsole } from './support.js';

let browser: Browser;
let running: Awaited<ReturnType<typeof runConsole>>;
let page: Page;
let requests: string[];
let faults: string[];

const node = (name: string) => page.locator(`.node[title="${name}"]`);
const button = (name: string) => page.getByRole('button', { name, exact: true });
const tab = (name: string) => page.getByRole('tab', { name });
const focused = () => page.locator(':focus').getAttribute('title');
const shows = (selector: string, text: string) => expect.poll(() => page.locator(selector).innerText()).toContain(text);

beforeAll(async () => {
  [browser, running] = await Promise.all([launchChromium(), runConsole('--config', 'test/browser/shop.yaml')]);
});
afterAll(() => Promise.all([browser?.close(), running?.stop()]));

beforeEach(async () => {
  page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  [requests, faults] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('console', (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  await page.goto(running.url);
  await node('orders').waitFor();
});
afterEach(async () => {
  await page.close();
  expect(faults).toEqual([]);
  expect(requests.filter((url) => !url.startsWith('http://127.0.0.1:'))).toEqual([]);
});

it('draws rules, retry queues and forwarding', async () => {
  await shows('.node[title="billing"]', "'EU'");
  await shows('.node[title="billing"] + ul', 'retry queue');
  await button('forwards to archive').click();
  await shows('#panel h2', 'archive');
});

it('takes the token out of the address, keeps it over a reload, and shows nothing without it', async () => {
  const { origin } = new URL(running.url);
  expect(page.url()).toBe(`${origin}/`);
  await page.reload();
  await node('orders').waitFor();

  const stranger = await browser.newPage();
  onTestFinished(() => stranger.close());
  await stranger.goto(origin);
  expect(await stranger.getByRole('alert').innerText()).toContain('token');
  expect(await stranger.locator('.node').count()).toBe(0);
  await stranger.goto(running.url);
  await stranger.locator('.node').first().waitFor();
});

it('shows markup in any part of a message as text', async () => {
  const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
  const letter = { body: Buffer.from(markup), subject: markup, messageId: markup, reason: markup };
  await addDeadLetters(
    running.connectionString,
    ['hostile'],
    [{ ...letter, applicationProperties: { [markup]: markup } }],
  );
  await node('hostile').click();
  await tab('Dead letters').click();
  await page.locator('summary').click();
  await page.locator('.reasons li > button').last().click();
  for (const part of ['.reason', 'summary strong', 'summary .failure', 'pre', 'dl:last-child dt', 'dialog'])
    await shows(part, markup);
  expect(await page.locator('main img, main script, dialog img, dialog script').count()).toBe(0);
  expect(await page.title()).toContain('Service Bus console');
  await expect(page.evaluate(`document.body.innerHTML = '<b></b>'`)).rejects.toThrow('TrustedHTML');
  faults = faults.filter((fault) => !fault.includes('TrustedHTML'));
});

it('replays the dead letters of one reason, after asking', async () => {
  const letters = ['Timeout', 'Invalid', 'Timeout'].map((reason) => ({
    body: {},
    reason,
    applicationProperties: { region: 'EU' },
  }));
  await addDeadLetters(running.connectionString, ['orders', 'billing'], letters);
  await shows('.node[title="billing"] .deadLetters', '3');
  await node('billing').click();
  await button('Replay Timeout').click();
  await button('Cancel').click();
  expect(requests.filter((url) => url.endsWith('/replay'))).toEqual([]);
  await button('Replay Timeout').click();
  await button('Replay').click();
  await shows('#panel .notice', 'Replayed 2 messages');
  await expect.poll(() => page.locator('.reason .name').allInnerTexts()).toEqual(['Invalid']);
  await shows('.node[title="orders.billing.retry"] .counts', '2');
});

it('creates a queue, sends to it and peeks, with a clear word on bad input', async () => {
  await button('New queue').click();
  await page.locator('[name=name]').fill('emails');
  await page.locator('[name=lockDuration]').fill('1h');
  await page.locator('[name=maxSizeInMegabytes]').selectOption('2GB');
  await button('Create queue').click();
  await shows('dialog .notice', 'lockDuration');
  await page.locator('[name=lockDuration]').fill('2 min');
  await page.keyboard.press('Enter');
  await shows('#panel h2', 'emails');
  await tab('Properties').click();
  expect(await page.locator('#panel dl').innerText()).toMatch(/maxSizeInMegabytes\s+2048[^]*lockDuration\s+2m/);

  await tab('Send').click();
  await page.getByRole('textbox', { name: 'Body', exact: true }).fill('{"id":12345678901234567890}');
  await button('Send message').click();
  await shows('#panel .notice', 'Sent');
  await tab('Messages').click();
  await page.locator('summary').click();
  await shows('pre', '12345678901234567890');
});

it('works from the keyboard, and keeps the focus while counts change', async () => {
  await page.keyboard.type('/orders');
  expect(await node('jobs').count()).toBe(0);
  for (const key of ['ArrowDown', 'ArrowDown']) await page.keyboard.press(key);
  expect(await focused()).toBe('audit');
  await page.keyboard.type('/JOB');
  for (const key of ['Enter', 'Enter']) await page.keyboard.press(key);
  await shows('#panel h2', 'jobs');
  await withClient(running.connectionString, (client) => client.createSender('jobs').sendMessages({ body: 1 }));
  await shows('#panel .counts', '1 active');
  expect(await focused()).toBe('jobs');
  for (const key of ['Tab', 'ArrowLeft', 'Enter']) await page.keyboard.press(key);
  await shows('#panel dl', 'lockDuration');
  await page.keyboard.press('Escape');
  expect(await focused()).toBe('jobs');
});

it('reads nothing while the tab is hidden', async () => {
  await page.clock.install();
  await page.reload();
  await node('orders').waitFor();
  // Headless Chromium never hides a tab, so the page is told so. Its calls are counted as it makes them.
  await page.evaluate(`{ const real = fetch; window.calls = 0; window.fetch = (...all) => (calls++, real(...all)); }`);
  const setHidden = (value: boolean) =>
    page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true });
      document.dispatchEvent(new Event('visibilitychange')); calls`);
  const before = (await setHidden(true)) as number;
  await page.clock.runFor('10:00');
  expect(await page.evaluate('calls')).toBe(before);
  expect(await setHidden(false)).toBe(before + 1);
});

it('stops cleanly on Ctrl+C with no token in its log, and the page says so', async () => {
  const other = await runConsole();
  onTestFinished(async () => {
    await other.stop();
  });
  await page.goto(other.url);
  await shows('#topology', 'no queue and no topic');
  const { code, errors } = await other.stop();
  expect(code).toBe(0);
  expect(errors).not.toContain(new URL(other.url).hash.replace('#token=', ''));
  await shows('#trouble', 'still running?');
});
