import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchBrowser } from './browser.js';
import { folder } from './programs.js';

/** Gives a test file a way to open pages. A test fails if its page throws, or asks for anything else. */
export function usePages() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  return async ({ stdout }: { stdout: string }, options: BrowserContextOptions = {}) => {
    const file = join(folder(), 'timeline.html');
    writeFileSync(file, stdout);
    const page = await browser.newPage({
      viewport: { width: 1200, height: 1100 },
      timezoneId: 'Asia/Tokyo',
      ...options,
    });
    page.setDefaultTimeout(10_000);
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => faults.push(message.text()));
    page.on('request', (request) => request.isNavigationRequest() || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(pathToFileURL(file).href);
    await page.locator('.axis .tick').first().waitFor();
    return Object.assign(page, { bytes: Buffer.byteLength(stdout) });
  };
}

export const labels = (page: Page) => page.locator('.row .label').allTextContents();
export const ticks = (page: Page) => page.locator('.axis .tick').allTextContents();
export const details = (page: Page) => page.locator('aside').innerText();
export const chosen = (page: Page) => page.locator('aside h2').innerText();
export const top = (page: Page) => page.locator('header').innerText();
export const rowOf = (page: Page, name: string) => page.getByRole('treeitem', { name: new RegExp(`^${name},`) });
export const boxOf = async (page: Page, name: string, part: string) =>
  (await rowOf(page, name).locator(part).last().boundingBox())!;
export const limits = (page: Page) =>
  page.locator('.limit svg').evaluateAll((all) => all.map((own) => own.getAttribute('aria-label')));

export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };

/** Its middle is within the window, and nothing lies over it or cuts it off. */
export const isOnScreen = (locator: Locator) =>
  locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
