import { expect, test } from 'vitest';
import { faultsOfRequest, wholeReply } from '../support/openapi.js';

const request = (method: string, path: string, json?: unknown) => ({
  method,
  url: new URL(`http://github.localhost/repos/acme/pipelines${path}`),
  json,
});

test.each([
  [request('GET', '/issue'), /no operation/],
  [request('GET', '/issues?status=all'), /no parameter status/],
  [request('GET', '/issues?state=any'), /state must be equal to one of/],
  [request('GET', '/issues/seven/comments'), /issue_number must be integer/],
  [request('POST', '/issues/7/comments', {}), /required property 'body'/],
  [request('PATCH', '/issues/7', { status: 'closed' }), /status is not described/],
])("the stand-in notices a request that GitHub's description does not allow: %#", (sent, fault) => {
  expect(faultsOfRequest(sent)).toEqual([expect.stringMatching(fault)]);
});

test.each([
  [{ body: { number: '7' } }, /number must be integer/],
  [{ body: { closer: {} } }, /closer is not described/],
  [{ status: 201, body: {} }, /status 201/],
])('and such a reply of its own: %#', (answer, fault) => {
  expect(wholeReply(request('GET', '/issues/7'), answer).faults).toEqual([expect.stringMatching(fault)]);
});

test('a reply gets every field that GitHub always sends', () => {
  const { answer, faults } = wholeReply(request('GET', '/issues/7'), { body: { number: 7 } });
  expect([answer.body, faults]).toEqual([expect.objectContaining({ number: 7, locked: false }), []]);
});
