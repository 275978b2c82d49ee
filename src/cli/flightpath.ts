import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { readText } from '../checkout/files.js';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';

const text = z
  .string()
  .nullish()
  .transform((value) => value ?? undefined);
const schema = z.object({ baseurl: text, username: text, password: text });

/** A flightpath command line may leave its connection to flightpath's own config file. */
export async function readFlightpathConfig(): Promise<Partial<Record<'airflowUrl' | 'username' | 'password', string>>> {
  const path = join(homedir(), '.config', 'flightpath', 'config.json');
  const json = await readText(path, 'config file', CAPS.configBytes);
  try {
    const { baseurl, ...login } = schema.parse(JSON.parse(json ?? '{}'));
    return { airflowUrl: baseurl, ...login };
  } catch {
    throw new LongpoleError(
      `${path} is not a JSON object of baseurl, username and password. Mend it, or set airflow-url.`,
    );
  }
}
