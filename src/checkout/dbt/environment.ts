// Each of dbt's settings has two names in the environment. From dbt 1.11 on, the one with ENGINE in it wins.

export function dbtSettingIn(
  env: Readonly<Record<string, string | undefined>> | undefined,
  name: string,
): string | undefined {
  return env?.[`DBT_ENGINE_${name}`] || env?.[`DBT_${name}`] || undefined;
}

/** Sets each under the name that every dbt knows, and unsets the other. */
export function dbtEnvironment(settings: Readonly<Record<string, string | undefined>>): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = {};
  for (const [name, value] of Object.entries(settings)) {
    env[`DBT_${name}`] = value;
    env[`DBT_ENGINE_${name}`] = undefined;
  }
  return env;
}
