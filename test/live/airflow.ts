import { LiveAirflow } from '../support/live-airflow.js';

if (!process.env.LONGPOLE_MAJOR) throw new Error('Run these tests with `npm run test:live`.');
export const airflow = new LiveAirflow(Number(process.env.LONGPOLE_MAJOR));
export const login = { 'airflow-url': airflow.url, username: 'admin', password: 'admin' };
