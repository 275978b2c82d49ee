import { beforeAll, describe } from 'vitest';
import { checkShapes } from '../support/shape-checks.js';
import { runShapes } from '../support/shapes.js';
import { airflow, login } from './airflow.js';

describe(`trace as a viewer on live Airflow ${airflow.major}`, () => {
  beforeAll(() => runShapes(airflow));
  checkShapes(airflow.major, () => ({ ...login, username: 'viewer', password: 'viewer' }));
});
