import type { DbtFault } from './dbt.js';

const CURES: Record<DbtFault, string> = {
  packages: 'Run dbt deps before Longpole, or in prepare.',
  reference: 'A ref() or a source() names something that the project lacks.',
  cycle: 'Some of its models refer to one another in a circle.',
  code: 'One of its files has a mistake.',
  adapter: "Install your warehouse's adapter beside dbt.",
  profile:
    'It needs a profiles.yml with the target that it is given, in the project or in DBT_PROFILES_DIR. That needs no real credentials.',
  manifest: 'It wrote no manifest that Longpole can read. That takes dbt 1.5 or later.',
  timeout: 'It took over 15 minutes.',
  other: 'Run dbt parse there, or set quote-log, to see why.',
};

/** `said` is dbt's own words, if they may be shown. */
export function whyUnparsed(fault: DbtFault, said: string | undefined): string {
  return said === undefined ? CURES[fault] : `${CURES[fault]} dbt said: ${said}`;
}

/** Any other fault may be the job's. */
export function isFaultOfCode(fault: DbtFault): boolean {
  return fault === 'reference' || fault === 'cycle' || fault === 'code';
}
