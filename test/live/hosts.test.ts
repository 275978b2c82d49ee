import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { cli, folder, type Inputs } from '../support/programs.js';
import { proxy } from '../support/proxy.js';
import { airflow, login } from './airflow.js';

/** Prints token-1, then token-2, and so on. */
const COUNTING = 'echo >>calls; echo token-$(($(wc -l <calls)))';
const ASK_LOGIN = { status: 302, headers: { location: '/sign-in' } };
let own: { authorization: string };

async function trace(inputs: Inputs, env = {}) {
  const { status, stdout, stderr } = await cli(
    'trace',
    { 'dag-id': 'child', 'dag-run-id': 'hosts', ...inputs },
    { env },
  );
  return status === 0 ? stdout : stderr;
}

/** The first token lapses after three requests. */
function lapsing() {
  let uses = 0;
  return (token = '') => /token-\d+$/.test(token) && (!token.endsWith('-1') || ++uses <= 3);
}

function certificate() {
  const cwd = folder();
  const subject = ['-subj', '/CN=Private CA', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync(
    'openssl',
    [...'req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key -out cert'.split(' '), ...subject],
    { cwd, stdio: 'ignore' },
  );
  return {
    key: readFileSync(join(cwd, 'key'), 'utf8'),
    cert: readFileSync(join(cwd, 'cert'), 'utf8'),
    path: join(cwd, 'cert'),
  };
}

describe(`live Airflow ${airflow.major} behind a stand-in for`, () => {
  beforeAll(async () => {
    await airflow.run('child', 'hosts');
    own = { authorization: await airflow.authorization() };
  });

  test('Astro: a token and a path prefix', async () => {
    const { url } = await proxy(airflow.url, ({ path, headers }, forward) => {
      if (!path.startsWith('/d1x2y3z/')) return { status: 404 };
      return headers.authorization === 'Bearer astro-token'
        ? forward({ path: path.slice(8), headers: own })
        : { status: 403 };
    });
    expect(await trace({ 'airflow-url': `${url}/d1x2y3z`, token: 'astro-token', url: true })).toContain(
      `${url}/d1x2y3z/dags/child/`,
    );
    expect(await trace({ 'airflow-url': `${url}/d1x2y3z`, token: 'other-token' })).toContain('refused the token');
  });

  test('Cloud Composer: a token that lapses', async () => {
    const accepts = lapsing();
    const { url, requests } = await proxy(airflow.url, ({ headers }, forward) =>
      accepts(headers.authorization) ? forward({ headers: own }) : { status: 401 },
    );
    expect(await trace({ 'airflow-url': url, 'token-command': COUNTING })).toContain('End Task:      finish');
    expect([...new Set(requests.map(({ headers }) => headers.authorization))]).toEqual([
      'Bearer token-1',
      'Bearer token-2',
    ]);
  });

  test('MWAA: a web login token traded for a session that lapses', async () => {
    const [loginPath, cookie] =
      airflow.major === 2 ? ['/aws_mwaa/login', 'session'] : ['/pluginsv2/aws_mwaa/login', '_token'];
    const accepts = lapsing();
    let sessions = 0;
    const { url } = await proxy(airflow.url, ({ path, headers, bytes }, forward) => {
      if (path === loginPath && /^token=token-\d+$/.test(`${bytes}`)) {
        return {
          status: 302,
          headers: { location: '/home', 'set-cookie': `${cookie}=mwaa-token-${++sessions}; Path=/; HttpOnly` },
        };
      }
      const session = (airflow.major === 2 ? headers.cookie : headers.authorization) ?? '';
      return session.includes('mwaa-') && accepts(session) ? forward({ headers: own }) : { status: 401 };
    });
    expect(await trace({ 'airflow-url': url, mwaa: true, 'token-command': COUNTING })).toContain(
      'End Task:      finish',
    );
    expect(sessions).toBe(2);
  });

  test("IAP: a lapsing token in Proxy-Authorization, beside Airflow's own login", async () => {
    const accepts = lapsing();
    const { url } = await proxy(airflow.url, ({ headers }, forward) =>
      accepts(headers['proxy-authorization']) ? forward() : ASK_LOGIN,
    );
    const inputs = { ...login, 'airflow-url': url };
    expect(await trace({ ...inputs, 'token-header': 'Proxy-Authorization', 'token-command': COUNTING })).toContain(
      'End Task:      finish',
    );
    expect(await trace(inputs)).toContain('login page');
  });

  test('Cloudflare Access: two headers on every request', async () => {
    const { url } = await proxy(airflow.url, ({ headers }, forward) =>
      headers['cf-access-client-id'] === 'id.access' && headers['cf-access-client-secret'] === 'cf-secret'
        ? forward()
        : ASK_LOGIN,
    );
    const headers = 'CF-Access-Client-Id: id.access\nCF-Access-Client-Secret: cf-secret';
    expect(await trace({ ...login, 'airflow-url': url, headers })).toContain('End Task:      finish');
  });

  test("a private CA, reached directly or through the runner's proxy", async () => {
    const { path, ...tls } = certificate();
    const secure = await proxy(airflow.url, undefined, tls);
    const inputs = { ...login, 'airflow-url': secure.url };
    expect(await trace(inputs)).toContain('set ca-cert');
    expect(await trace({ ...inputs, 'ca-cert': tls.cert })).toContain('End Task:      finish');

    const tunnel = await proxy(airflow.url);
    let tunnels = 0;
    tunnel.server.on('connect', (_, socket) => {
      tunnels++;
      const target = connect(secure.port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
      socket
        .on('error', () => target.destroy())
        .pipe(target)
        .on('error', () => socket.destroy())
        .pipe(socket);
    });
    expect(await trace({ ...inputs, 'ca-cert': path }, { HTTPS_PROXY: tunnel.url })).toContain('End Task:      finish');
    expect([tunnels > 0, tunnel.requests]).toEqual([true, []]);
  });

  test("the runner's proxy for plain HTTP, and NO_PROXY", async () => {
    const { url, requests } = await proxy(airflow.url);
    expect(await trace(login, { HTTP_PROXY: url, NO_PROXY: '127.0.0.1' })).toContain('End Task:      finish');
    expect(requests).toEqual([]);
    expect(await trace(login, { HTTP_PROXY: url })).toContain('End Task:      finish');
    expect(requests).not.toEqual([]);
  });
});
