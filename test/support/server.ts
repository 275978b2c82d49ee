import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';

export interface Received {
  method: string;
  url: URL;
  /** The path and the query. */
  path: string;
  headers: IncomingMessage['headers'];
  bytes: Buffer;
  json: any;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  /** Anything but a string or a buffer is sent as JSON. */
  body?: any;
}

export type Handler = (request: Received) => Promise<Answer | 'reset' | 'stall'> | Answer | 'reset' | 'stall';

/** An HTTP server on loopback that keeps a list of what it was asked. */
export async function serve(handler: Handler, tls?: { key: string; cert: string }) {
  const requests: Received[] = [];
  const load = { now: 0, most: 0 };
  const listener = async (incoming: IncomingMessage, response: ServerResponse) => {
    load.most = Math.max(load.most, ++load.now);
    response.once('close', () => load.now--);
    const bytes = await buffer(incoming).catch(() => Buffer.alloc(0));
    const url = new URL(incoming.url!, 'http://127.0.0.1');
    const json =
      bytes.length > 0 && /json/.test(incoming.headers['content-type'] ?? '') ? JSON.parse(`${bytes}`) : undefined;
    const request = {
      method: incoming.method!,
      url,
      path: url.pathname + url.search,
      headers: incoming.headers,
      bytes,
      json,
    };
    requests.push(request);
    const answer = await handler(request);
    if (answer === 'stall') return;
    if (answer === 'reset') return void incoming.socket.resetAndDestroy();
    const { status = 200, headers, body = '' } = answer;
    const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
    response.writeHead(status, { ...(!isRaw && { 'content-type': 'application/json' }), ...headers });
    response.end(isRaw ? body : JSON.stringify(body));
  };
  const server = (tls ? createTlsServer(tls, listener) : createServer(listener)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as { port: number };
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`, port, server, requests, load, close };
}

export type Server = Awaited<ReturnType<typeof serve>>;
