import { LiveAirflow } from '../support/live-airflow.js';

if (!process.env.LONGPOLE_VERSION) throw new Error('Run these tests with `npm run test:live`.');
export const airflow = new LiveAirflow(process.env.LONGPOLE_VERSION);
export const login = { 'airflow-url': airflow.url, username: 'admin', password: 'admin' };
