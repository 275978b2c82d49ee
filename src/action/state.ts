import * as core from '@actions/core';
import type { Undo } from '../job/host.js';
import type { Side } from '../model/control.js';
import { undoSchema } from '../staging/undo.js';

/** What the main step leaves for the post step, which runs even when the job is cancelled. */
export const state = {
  begin: (): void => core.saveState('isPost', 'true'),
  isPost: (): boolean => core.getState('isPost') === 'true',
  keepUndo: (undo: Undo): void => core.saveState('undo', JSON.stringify(undo)),
  undo: (): Undo => undoSchema.parse(JSON.parse(core.getState('undo') || '[]')),
  keepSide: (side: Side): void => core.saveState('side', side),
  isOnBase: (): boolean => core.getState('side') === 'base',
  /** Tells this job's "running" comment from a later job's. Empty when there is none. */
  keepRunning: (stamp: string): void => core.saveState('running', stamp),
  running: (): string => core.getState('running'),
};
