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
        wait.x + wait.width / 2,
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
    .newPage({ viewport: { width: 1500, height: 900 } });
  await ui.goto(airflow.url);
  await ui.locator('[name=username]').fill(login.username);
  await ui.locator('[name=password]').fill(login.password);
  await ui.keyboard.press('Enter');
  await ui.waitForURL((url) => !url.pathname.includes('login'));
  await ui.waitForLoadState('networkidle');

  const shown = {
    items: /task_id=items|"items"|mapped\.items/,
    nap: /Map Index[^]*success[^]*success/i,
    'nap[1]': /map_index=1/,
  };
  for (const [name, text] of Object.entries(shown)) {
    await page.getByRole('searchbox').fill(name);
    await page.keyboard.press('Enter');
    await ui.goto((await page.getByRole('link', { name: 'Open in Airflow' }).getAttribute('href'))!);
    await ui.waitForTimeout(4000);
    await ui.screenshot({ path: `/tmp/ui-${airflow.major}-${name.replace(/\W/g, '')}.png` });
    await expect.poll(() => ui.locator('body').textContent(), { timeout: 30_000 }).toMatch(text);
  }
  await ui.close();
});
