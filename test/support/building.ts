import { readFileSync } from 'node:fs';
import type { LiveAirflow } from './live-airflow.js';

export const MODEL = 'lifetime/models/customer_ltv.sql';

/**
 * Makes one dbt model of the DAG `building` hash each order many times, and returns its new text. By default its task
 * then takes about four times as long, since a shared machine by itself can add a half to every task of a run.
 */
export function slowDownModel(airflow: LiveAirflow, times = 1500) {
  const hashed = `max(sha256(repeat(order_id::varchar, ${times}))) as proof, sum(cents)`;
  const text = readFileSync(`examples/dags/${MODEL}`, 'utf8').replace('sum(cents)', hashed);
  airflow.deploy(MODEL, text);
  return text;
}
