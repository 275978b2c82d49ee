// Holds the GitHub stand-in, and all that is sent to it, to GitHub's own OpenAPI description.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Ajv } from 'ajv';
import addFormats from 'ajv-formats';
import type { Answer, Received } from './server.js';

const FILLERS: Record<string, unknown> = {
  uri: 'http://github.localhost/',
  'date-time': '2026-01-01T00:00:00Z',
  email: 'nobody@example.com',
  string: 'x',
  integer: 1,
  number: 1,
  boolean: false,
};

let loaded: { description: any; ajv: Ajv } | undefined;
function load() {
  if (loaded) return loaded;
  const path = createRequire(import.meta.url).resolve('@octokit/openapi/generated/api.github.com.json');
  // OpenAPI 3.0 lets `nullable` stand without a type, and JSON Schema does not.
  const description = JSON.parse(readFileSync(path, 'utf8'), (_, value) => {
    if (value?.nullable !== true || value.type) return value;
    return { ...value, nullable: undefined, ...(value.oneOf && { oneOf: [...value.oneOf, { type: 'null' }] }) };
  });
  const ajv = new Ajv({ strict: false, logger: false, validateSchema: false });
  addFormats.default(ajv);
  ajv.addSchema({ components: { schemas: description.components.schemas } }, 'github');
  return (loaded = { description, ajv });
}

function resolved(node: any): any {
  if (!node?.$ref) return node;
  const [, , section, name] = node.$ref.split('/');
  return resolved(load().description.components[section][name]);
}

const validators = new Map<unknown, any>();
function faultsOf(schema: any, value: unknown, place: string): string[] {
  if (!validators.has(schema))
    validators.set(schema, load().ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"github#/'))));
  const validate = validators.get(schema);
  const faults = validate(value) ? [] : validate.errors.map((error: any) => `${error.instancePath} ${error.message}`);
  return [...faults, ...unknownKeys(schema, value)].map((fault) => `${place}${fault}`);
}

/** The description allows any further key, which would let a misspelt one through. */
function unknownKeys(reference: any, value: any, path = ''): string[] {
  const { properties, required = [], items } = resolved(reference) ?? {};
  if (Array.isArray(value)) return value.flatMap((item, index) => unknownKeys(items, item, `${path}/${index}`));
  if (!properties || typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) =>
    key in properties || required.includes(key)
      ? unknownKeys(properties[key], value[key], `${path}/${key}`)
      : `${path}/${key} is not described`,
  );
}

/** The value, with something of the right kind for each required field that it lacks. */
function completed(reference: any, value: any): any {
  const schema = resolved(reference);
  if (!schema || value === null || (value === undefined && schema.nullable)) return value ?? null;
  const variants = (schema.oneOf ?? schema.anyOf ?? schema.allOf)?.map(resolved);
  if (variants) return completed(variants.find(({ type }: any) => type === typeof value) ?? variants[0], value);
  if (schema.type === 'array') return (value ?? []).map((item: unknown) => completed(schema.items, item));
  if (schema.type !== 'object') return value ?? schema.enum?.[0] ?? FILLERS[schema.format] ?? FILLERS[schema.type];
  const given = Object.keys(value ?? {}).filter((key) => value[key] !== undefined);
  const keys = new Set<string>([...given, ...(schema.required ?? [])]);
  return Object.fromEntries([...keys].map((key) => [key, completed(schema.properties?.[key], value?.[key])]));
}

/** Where several paths fit, the one with the fewest parameters is meant. */
function operationFor(method: string, pathname: string) {
  const segments = pathname.split('/').map(decodeURIComponent);
  const fitting = Object.entries<any>(load().description.paths).flatMap(([template, item]) => {
    const parts = item[method.toLowerCase()] ? template.split('/') : [];
    const fits =
      parts.length === segments.length && parts.every((part, at) => part[0] === '{' || part === segments[at]);
    if (!fits) return [];
    const values = parts.flatMap((part, at) => (part[0] === '{' ? [[part.slice(1, -1), segments[at]!]] : []));
    return { operation: item[method.toLowerCase()], values };
  });
  return fitting.sort((a, b) => a.values.length - b.values.length)[0];
}

/** What in a request the description does not allow. */
export function faultsOfRequest({ method, url, json }: Pick<Received, 'method' | 'url' | 'json'>): string[] {
  const what = `${method} ${url.pathname}`;
  const { operation, values = [] } = operationFor(method, url.pathname) ?? {};
  if (!operation) return [`${what} is no operation of GitHub's`];
  const parameters: any[] = (operation.parameters ?? []).map(resolved);
  const faults = [...values, ...url.searchParams].flatMap(([name, text]) => {
    const schema = resolved(parameters.find((parameter) => parameter.name === name)?.schema);
    if (!schema) return `${what} takes no parameter ${name}`;
    return faultsOf(schema, schema.type === 'integer' ? Number(text) : text, `${what}: ${name}`);
  });
  const body = resolved(operation.requestBody);
  if (!body) return json === undefined ? faults : [...faults, `${what} takes no body`];
  return [...faults, ...faultsOf(body.content['application/json'].schema, json ?? {}, `${what}: its body`)];
}

/** The reply as GitHub would send it, with every required field, and what in it the description does not allow. */
export function wholeReply({ method, url }: Pick<Received, 'method' | 'url'>, answer: Answer) {
  const { status = 200 } = answer;
  const what = `The reply to ${method} ${url.pathname}`;
  // Any operation can be refused, though few list that.
  const schema =
    status >= 400
      ? load().description.components.schemas['basic-error']
      : resolved(operationFor(method, url.pathname)?.operation.responses[status])?.content?.['application/json'].schema;
  if (!schema) {
    const isListed = operationFor(method, url.pathname)?.operation.responses[status] && answer.body === undefined;
    return { answer, faults: isListed ? [] : [`${what} has no such form with the status ${status}`] };
  }
  const body = completed(schema, answer.body);
  return { answer: { ...answer, body }, faults: faultsOf(schema, body, `${what}: `) };
}
