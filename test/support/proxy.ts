import { onTestFinished } from 'vitest';
import { serve, type Answer, type Handler, type Received } from './server.js';

export type Forward = (changes?: {
  path?: string;
  headers?: Record<string, string>;
  json?: unknown;
}) => Promise<Answer>;
export type Fault = (request: Received, forward: Forward) => ReturnType<Handler>;

/** Stands in front of `target` until the test ends. `fault` decides what becomes of each request. */
export async function proxy(
  target: string,
  fault: Fault = (_, forward) => forward(),
  tls?: Parameters<typeof serve>[1],
) {
  const server = await serve((request) => {
    const forward: Forward = async ({ path = request.path, headers, json } = {}) => {
      const kept = ['authorization', 'content-type', 'accept'].flatMap((name) =>
        request.headers[name] ? [[name, request.headers[name]]] : [],
      );
      const reply = await fetch(target + path, {
        method: request.method,
        headers: { ...Object.fromEntries(kept), connection: 'close', ...headers },
        body: json ? JSON.stringify(json) : request.bytes.length > 0 ? request.bytes : undefined,
        redirect: 'manual',
      });
      const bytes = Buffer.from(await reply.arrayBuffer());
      const isJson = bytes.length > 0 && /json/.test(reply.headers.get('content-type') ?? '');
      const passed = [...reply.headers].filter(([name]) => /^(content-type|location|link|date)$/.test(name));
      return {
        status: reply.status,
        headers: Object.fromEntries(passed),
        body: isJson ? JSON.parse(`${bytes}`) : bytes,
      };
    };
    return Promise.resolve(fault(request, forward)).catch((error) =>
      error.message === 'fetch failed' ? 'reset' : Promise.reject(error),
    );
  }, tls);
  onTestFinished(server.close);
  return server;
}

/** Applies `fault` to the first `times` requests whose method and path match. */
export function when(pattern: RegExp, fault: Fault, times = Infinity): Fault {
  return (request, forward) =>
    pattern.test(`${request.method} ${request.path}`) && times-- > 0 ? fault(request, forward) : forward();
}

/** Lets the request through, and changes the JSON of its reply. */
export function editing(edit: (body: any, request: Received) => void): Fault {
  return async (request, forward) => {
    const answer = await forward();
    if (answer.status === 200) edit(answer.body, request);
    return answer;
  };
}
