import type { Session } from '../../airflow/session.js';
import { findBase } from '../../checkout/base.js';
import type { Host } from '../../job/host.js';
import type { Target } from '../../job/select.js';
import { type Parsed, select } from '../../job/selection.js';
import { LongpoleError } from '../../model/errors.js';
import type { Config } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';
import { Deployer } from '../../staging/deployer.js';
import { bundleStage, type Stage, takesBundleVersion } from '../../staging/stage.js';

/** Deploys the change. */
export async function deployed(
  session: Session,
  settings: Settings,
  host: Host,
  config: Config,
  parsed: Parsed | undefined,
): Promise<Deployer> {
  const ref = await host.baseRef();
  // A push may have replaced the commit before it, and must still reach the baseline.
  const finding = parsed?.base?.commit ?? (ref && findBase(host.root, ref));
  const baseCommit = await (host.purpose === 'base' ? Promise.resolve(finding).catch(ifExpected) : finding);
  const deployer = new Deployer(session, settings, host, baseCommit);
  // A DAG that only the deploy brings cannot be named yet. Its file is new, which is proof enough.
  const known = await select(session, { ...settings, trigger: false }, host, config, parsed).catch(ifExpected);
  await deployer.begin(known?.targets ?? []);
  session.forget();
  return deployer;
}

export async function stagesFor(
  session: Session,
  { trigger, confirmRuns }: Settings,
  host: Host,
  targets: readonly Target[],
  deployer: Deployer | undefined,
): Promise<Stage[]> {
  const byDeploy = deployer?.stage;
  const allowsMore = byDeploy !== undefined || (trigger && confirmRuns > 0);
  if (!allowsMore || !targets.some(({ dag }) => dag && takesBundleVersion(session, dag)))
    return byDeploy ? [byDeploy] : [];
  if (byDeploy) return [bundleStage(session, byDeploy.baseCommit), byDeploy];
  // A job that asked for no control may have no checkout.
  const ref = await host.baseRef();
  const baseCommit = ref && (await findBase(host.root, ref).catch(ifExpected));
  const isOwn = baseCommit === undefined || (await host.commits()).includes(baseCommit);
  return isOwn ? [] : [bundleStage(session, baseCommit)];
}

function ifExpected(error: unknown): undefined {
  if (error instanceof LongpoleError) return undefined;
  throw error;
}
