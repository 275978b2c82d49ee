import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { details, limits, rowOf, usePages } from '../support/pages.js';
import { cli } from '../support/programs.js';
import { until } from '../support/until.js';
import { airflow, login } from './airflow.js';

const openPage = usePages();
const runId = `page_${Date.now()}`;
const pageOf = async (dagId: string, more = {}) =>
  openPage(await cli('trace', { ...login, 'dag-id': dagId, format: 'html', ...more }));

test(`on live Airflow ${airflow.major} a deferred sensor holds no slot, while it waits and afterwards`, async () => {
  await airflow.parsed('sensor_deferred');
  await airflow.trigger('sensor_deferred', runId);
  const path = `/dags/sensor_deferred/dagRuns/${runId}`;
  const sensorIn = async (state: string) =>
    (await airflow.get(`${path}/taskInstances`)).task_instances.find((own: any) => own.state === state)?.task_id;
  await until('the sensor to defer', async () => (await sensorIn('deferred')) !== undefined);
  const sensorId = await sensorIn('deferred');
  // The task beside it must have left its own slot.
  await until('the other task to end', async () => (await sensorIn('success')) !== undefined);
  await sleep(3000);
  const going = await cli('trace', { ...login, 'dag-id': 'sensor_deferred', format: 'html', running: true });
  await airflow.finished('sensor_deferred', runId);

  for (const page of [await openPage(going), await pageOf('sensor_deferred', { 'dag-run-id': runId })]) {
    await rowOf(page, sensorId).click();
    expect(await details(page)).toContain('with no slot held while it waits');
    const wait = (await rowOf(page, sensorId).locator('.sensor').last().boundingBox())!;
    const isUsed = await page
      .locator('.used')
      .evaluateAll(
        (all, x) =>
          all.some((path: any) => path.isPointInFill({ x: x - path.ownerSVGElement.getBoundingClientRect().x, y: 40 })),
        wait.x + 0.8 * wait.width,
      );
    expect([isUsed, (await limits(page)).length > 0]).toEqual([false, true]);
  }
});

test(`on live Airflow ${airflow.major} a task, a mapped task and an item each open on their own page`, async () => {
  await airflow.parsed('mapped');
  await airflow.run('mapped', runId);
  const page = await pageOf('mapped', { 'dag-run-id': runId });
  const ui = await page
    .context()
    .browser()!
    .newPage({ viewport: { width: 1500, height: 900 }, locale: 'en-US' });
  await ui.goto(airflow.url);
  await ui.locator('[name=username]').fill(login.username);
  await ui.locator('[name=password]').fill(login.password);
  await ui.keyboard.press('Enter');
  await ui.waitForURL((url) => !url.pathname.includes('login'));
  await ui.waitForLoadState('networkidle');

  const shown = {
    items: /Returned value was: \[0, 10, 1\]/,
    nap: /tab "Mapped Tasks" \[selected\]|3 Task Instances/,
    'nap[1]': /Map Index(" \[level=5\])?\D*1\b[^]*Returned value was: None/,
  };
  for (const [name, text] of Object.entries(shown)) {
    await page.getByRole('searchbox').fill(name);
    await page.keyboard.press('Enter');
    await ui.goto((await page.getByRole('link', { name: 'Open in Airflow' }).getAttribute('href'))!);
    // Airflow 2 draws its grid in a shadow DOM, which the page's own text leaves out.
    await expect.poll(() => ui.locator('body').ariaSnapshot(), { timeout: 30_000 }).toMatch(text);
  }
  await ui.close();
});
