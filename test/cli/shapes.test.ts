import { afterAll, beforeAll, describe } from 'vitest';
import { MAJORS, RecordedAirflow } from '../support/recorded-airflow.js';
import { checkShapes } from '../support/shape-checks.js';

describe.each(MAJORS)('trace on recorded Airflow %i', (major) => {
  const airflow = new RecordedAirflow(major);
  beforeAll(async () => void (await airflow.listen()));
  afterAll(() => airflow.server.close());
  checkShapes(major, () => airflow.login);
});
