import { pathToFileURL } from 'node:url';
import type { Browser } from 'playwright-core';
import { median } from 'simple-statistics';

/** From opening a page's file until its chart is drawn: the median of five. */
export async function secondsToDraw(browser: Browser, file: string): Promise<number> {
  const seconds = [];
  for (let round = 0; round < 5; round++) {
    const page = await browser.newPage();
    const start = performance.now();
    await page.goto(pathToFileURL(file).href);
    await page.locator('.axis .tick').first().waitFor();
    seconds.push((performance.now() - start) / 1000);
    await page.close();
  }
  return median(seconds);
}
