import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { repositoryAt } from './repository.js';

export const IMPORTS = `from datetime import datetime, timedelta
try:
    from airflow.sdk import DAG, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task
`;

/** `revenue` computes and queries. Each task notes in a diary that it ran, outside any copy of the repository. */
export function turnsDag(dagId: string, diary: string) {
  return `${IMPORTS}from ${dagId}_work import total

def note(name):
    with open(${JSON.stringify(diary)}, "a") as file:
        print(name, file=file)

with DAG("${dagId}", schedule=None, start_date=datetime(2024, 1, 1)):
    @task
    def extract():
        note("extract")
        return 7

    @task
    def revenue(seed):
        note("revenue")
        total(seed)

    @task
    def mail():
        note("mail")

    revenue(extract()) >> mail()
`;
}

/** A million rows take about half a second. `edit` changes the code and not its cost. */
export function work(millions: number, edit = 0, first = '') {
  return `import hashlib, os, sqlite3, time

def total(seed):
    ${first || 'pass'}
    rows = ${Math.round(millions * 1e6)}
    hashlib.pbkdf2_hmac("sha256", b"${edit}", b"salt", rows + 1)
    query = "with recursive n(i) as (select 1 union all select i + 1 from n where i < ?) select sum(i % ?) from n"
    return sqlite3.connect(":memory:").execute(query, (rows, seed)).fetchone()
`;
}

/** A repository whose main branch has that DAG. `change` edits its helper in the work tree. */
export function turnsRepository(root: string, outside: string, dagId: string, base: string) {
  const repository = repositoryAt(root);
  const [diary, helper] = [join(outside, 'diary'), `dags/${dagId}_work.py`];
  repository.commit({ [`dags/${dagId}.py`]: turnsDag(dagId, diary), [helper]: base });
  return {
    ...repository,
    helper,
    change: (text: string) => repository.write({ [helper]: text }),
    ran: () => (existsSync(diary) ? readFileSync(diary, 'utf8').trim().split('\n') : []),
  };
}
