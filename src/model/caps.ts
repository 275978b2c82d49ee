export const MEBIBYTE = 1024 * 1024;

/** Sizes past which Longpole refuses to go on. docs/limits.md lists them for users. */
export const CAPS = {
  replyBytes: 64 * MEBIBYTE,
  logBytes: 16 * MEBIBYTE,
  baselineBytes: 64 * MEBIBYTE,
  packedBaselineBytes: 32 * MEBIBYTE,
  configBytes: MEBIBYTE,
  instancesInRun: 200_000,
  instancesInReplay: 700_000,
  linksAcrossDags: 50,
} as const;
