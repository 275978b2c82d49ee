import { readFileSync } from 'node:fs';
import type { Files } from './parser-run.js';

export const COMPAT = { 'dags/compat.py': readFileSync('examples/repository/dags/shop/compat.py', 'utf8') };

/** A DAG file. `top` comes before the DAG, and `body` inside it. */
export const dagFile = (id: string, body: string, top = '', dagArguments = '') => `# An airflow DAG
from datetime import datetime, timedelta
from pathlib import Path
from compat import *
${top}
with DAG("${id}", start_date=datetime.now(), schedule=None, ${dagArguments}):
${body.replace(/^/gm, '    ')}
`;

/** `«old|new»` marks what differs between the base and the head, and `@ID` stands for the case's DAG id. */
export interface Case {
  body: string;
  top?: string;
  dagArguments?: string;
  files?: Files;
}

const bash = (command: string, more = '') => `BashOperator(task_id="a", bash_command=${command}, ${more})`;
const calls = (expression: string, first = 'pass') => `@task\ndef a():\n    ${first}\n    return ${expression}\na()`;

/** Each touches task `a`, and leaves alone the task `other` that every case's DAG has. */
export const TOUCHING: Record<string, Case> = {
  'an argument': { body: bash('"echo «1|2»"') },
  'a default argument of the DAG': {
    body: 'Op(task_id="a")',
    top: 'class Op(BaseOperator):\n    def __init__(self, size, **kw):\n        super().__init__(**kw)\n        self.size = size',
    dagArguments: 'default_args={"size": «1|2»}',
  },
  'a function': { body: calls('«1|2»') },
  'a global': { top: 'SIZE = «1|2»', body: calls('SIZE') },
  'a closure': { body: 'def make(n):\n    @task\n    def a():\n        return n\n    a()\nmake(«1|2»)' },
  'a default': { top: 'N = «1|2»\ndef f(n=N): return n', body: calls('f()') },
  'a lambda': { body: 'task(task_id="a")(lambda: «1|2»)()' },
  'a partial': { top: 'import functools\nf = functools.partial(pow, «2|3»)', body: calls('f(2)') },
  'a cached function': { top: 'import functools\n@functools.lru_cache()\ndef f(): return «1|2»', body: calls('f()') },
  'functions that call each other': { top: 'def f(): return g()\ndef g(): return f() + «1|2»', body: calls('f()') },
  'a dataclass': {
    top: 'import dataclasses\n@dataclasses.dataclass\nclass C:\n    n: int\nc = C(«1|2»)',
    body: calls('c.n'),
  },
  'a mapped input': { body: '@task\ndef a(n): return n\na.expand(n=[1, «2|3»])' },
  'a mapped function': { body: '@task\ndef a(n): return n + «1|2»\na.expand(n=[1])' },
  'a helper of a helper': {
    top: 'from @ID_one import f',
    body: calls('f()'),
    files: { 'dags/@ID_one.py': 'import @ID_two\ndef f(): return @ID_two.g()', 'plugins/@ID_two.py': 'def g(): «a|b»' },
  },
  'a relative import behind an import in a function': {
    body: calls('one.f()', 'from @ID_lib import one'),
    files: {
      '@ID_lib/__init__.py': '',
      '@ID_lib/one.py': 'from .two import N\nraise SystemExit\ndef f(): return N',
      '@ID_lib/two.py': 'N = «1|2»',
    },
  },
  "an operator's base class": {
    top: 'class Base(BaseOperator):\n    def execute(self, context): return «1|2»\nclass Op(Base): pass',
    body: 'Op(task_id="a")',
  },
  'a macro': { dagArguments: 'user_defined_macros={"size": lambda: «1|2»}', body: bash('"echo {{ size() }}"') },
  'a computed include': {
    dagArguments: 'template_searchpath=["/opt/airflow/@ID"]',
    body: bash(`"{% include ds ~ '.sh' %}"`),
    files: { '@ID/day.sh': 'echo «1|2»' },
  },
  'a script that a script runs': {
    body: bash('"bash /opt/airflow/scripts/@ID.sh "'),
    files: { 'scripts/@ID.sh': 'python scripts/@ID.py', 'scripts/@ID.py': 'print(«1|2»)' },
  },
  'a file that a function opens': {
    body: calls('(Path(__file__).parent / "@ID.csv").read_text()'),
    files: { 'dags/@ID.csv': '«1|2»' },
  },
  'a path that is put together': {
    body: calls('(Path(__file__).parent.parent / "@ID" / "sales.csv").read_text()'),
    files: { '@ID/sales.csv': '«1|2»' },
  },
  'a span from the clock': { top: 'SINCE = datetime.now() - timedelta(days=«1|3650»)', body: calls('SINCE') },
  'a query object': { top: 'import sqlalchemy\nQ = sqlalchemy.text("select 1« where a|»")', body: calls('Q') },
  "a plugin's macro": {
    body: bash('"echo {{ macros.@ID.@ID_size() }}"'),
    files: {
      'plugins/@ID_plugin.py':
        'from airflow.plugins_manager import AirflowPlugin\ndef @ID_size(): return «1|2»\nclass P(AirflowPlugin):\n    name = "@ID"\n    macros = [@ID_size]',
    },
  },
  'a method of a class that is loaded by path': {
    top: 'import importlib.util as u\nspec = u.spec_from_file_location("by_path", Path(__file__).parent / "@ID.txt.py")\nm = u.module_from_spec(spec)\nspec.loader.exec_module(m)',
    body: 'm.Op(task_id="a")',
    files: {
      'dags/@ID.txt.py':
        'from compat import *\nclass Op(BaseOperator):\n    def execute(self, context): return self.size()\n    def size(self): return «1|2»',
    },
  },
  'a new method of a shared class': {
    top: 'class Row:\n    def __getitem__(self, key): return getattr(self, key)\nclass Store:\n    def read(self): Row()\n«|    def write(self): pass»\nstore = Store()',
    body: `@task\ndef b(): store.read()\nb()\n${calls('store.«read|write»()')}`,
  },
  'a method that is looked up by name': {
    top: 'class Store:\n    def run(self, how): getattr(self, "by_" + how)()\n    def by_day(self): return «1|2»',
    body: calls('Store().run("day")'),
  },
  'a param that one task uses': {
    dagArguments: 'params={"size": «1|2», "day": 1}',
    body: bash('"echo {{ params.size }}"'),
  },
  'two dashes in an SQL string': { body: bash('"cat @ID.sql"'), files: { 'dags/@ID.sql': "select '-- «a|b»'" } },
};

/** Each touches no task. */
export const COSMETIC: Record<string, Case> = {
  'comments, docstrings and layout': {
    top: '«|# Moved down\n\n»',
    body: calls(`«"x"|(  'x'  )  # why»`, '"""«Old|New»"""'),
  },
  'scheduling settings': {
    body: bash('"true"', 'pool="«p|q»", pool_slots=«1|2», priority_weight=«1|2», trigger_rule="all_«done|failed»"'),
    dagArguments: 'max_active_tasks=«1|2», tags=["«a|b»"], default_args={"owner": "«a|b»", "doc_md": "«a|b»"}',
  },
  "a decorator's settings": { body: '@task(pool="«p|q»", max_active_tis_per_dag=«1|2»)\ndef a(): pass\na()' },
  "a mapped task's settings": { body: '@task(«|pool="q", owner="b"»)\ndef a(n): pass\na.expand(n=[1])' },
  'an edge': { body: `${bash('"true"')}« | >> other»` },
  'the clock, sets, addresses and the location': {
    top: 'import logging\nV = [datetime.now(), {"a", "b"}, list({"c", "d", "e"}), object(), logging.getLogger(__name__)]\nUNUSED = «1|2»',
    body: `${calls('V, __file__')}\nBashOperator(task_id="b", bash_command=f"ls {Path(__file__).parent}")`,
  },
  'chance and the clock as text': {
    top: 'import random, time, uuid\nUNUSED = «1|2»',
    body: bash('f"echo {uuid.uuid4().hex[:8]} {datetime.now():%H%M%S%f} {time.time()} {random.random()}"'),
  },
  'a module that is named after its path': {
    top: 'import importlib.util as u\npath = Path(__file__).parent / "@ID_one.py"\nspec = u.spec_from_file_location(str(hash(path)), path)\nm = u.module_from_spec(spec)\nspec.loader.exec_module(m)\nUNUSED = «1|2»',
    body: calls('m.f()'),
    files: { 'dags/@ID_one.py': 'def f(): pass' },
  },
  'a helper that is not used': {
    top: 'import @ID_one',
    body: calls('@ID_one.f(), g()', 'from @ID_two import g'),
    files: {
      'dags/@ID_one.py': 'def f(): pass\ndef h(): «a|b»',
      'dags/@ID_two.py': 'import os«|, re»\nN = «1|2»\ndef g(): os.sep\ndef h(): «a|b»',
    },
  },
  'comments in SQL and shell': {
    body: bash('"cat @ID.sql @ID.sh "'),
    files: { 'dags/@ID.sql': "«|-- It's new\n»select« |\n  /* one */ »1", 'dags/@ID.sh': '«|# New\n»true\n' },
  },
};

export const idOf = (name: string) => name.toLowerCase().replace(/\W+/g, '_');

export function filesOf(cases: Record<string, Case>, side: 'base' | 'head'): Files {
  const files: Files = { ...COMPAT };
  for (const [name, each] of Object.entries(cases)) {
    const body = `other = BashOperator(task_id="other", bash_command="true")\n${each.body}`;
    const choose = (text: string) => text.replace(/«([^|]*)\|([^»]*)»/g, side === 'base' ? '$1' : '$2');
    const own = { 'dags/@ID.py': dagFile('@ID', body, each.top, each.dagArguments), ...each.files };
    for (const [path, text] of Object.entries(own)) {
      files[path.replaceAll('@ID', idOf(name))] = choose(text).replaceAll('@ID', idOf(name));
    }
  }
  return files;
}
