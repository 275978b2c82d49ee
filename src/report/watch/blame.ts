import { accusedIn, type Attribution, changesAmong, type Merge, suspectsIn } from '../../model/attribution.js';
import type { WatchFinding } from '../../model/watch.js';
import { code, joined, type Phrase, quoted, say, someNames } from '../phrase.js';

// What is said of the merges behind a finding, and of whose it is.

const MOST_MERGES = 10;
const MOST_OWNERS = 5;

export function mergesPhrase(merges: readonly Merge[]): Phrase {
  const names = changesAmong(merges).map(({ pullNumber, commit }) =>
    pullNumber === undefined ? say`commit ${code(commit.slice(0, 7))}` : [{ pullNumber }],
  );
  const shown = joined(names.slice(0, MOST_MERGES), ', ');
  return names.length > MOST_MERGES ? say`${shown} and ${names.length - MOST_MERGES} more` : shown;
}

/** What ends a headline. It is empty with no suspect. */
export function afterPhrase(merges: readonly Merge[]): Phrase {
  const { length } = changesAmong(merges);
  return length === 0 ? [] : say`, after ${length > 1 ? 'one of ' : ''}${mergesPhrase(merges)}`;
}

/** `pullNumber` is that of the pull request on which this is said. */
export function attributionSentence({ attribution, shared, kind }: WatchFinding, pullNumber?: number): Phrase {
  if (!attribution) return [];
  const { merges, nearby, isCoarse, unknown } = attribution;
  const near =
    nearby.length > 0 &&
    say`${mergesPhrase(nearby)} came at the same time, and changed other code that may bear on it.`;
  const none =
    shared && unknown === undefined
      ? say`No merge of that time touched them all.`
      : kind === 'slower' || kind === 'faster'
        ? blamelessSentence(attribution)
        : unknown === undefined && say`No merge of that time touched it.`;
  return joined([
    merges.length > 0 ? blameSentence(attribution, shared ? 'them all' : 'it', pullNumber) : joined([none, near]),
    isCoarse &&
      say`This goes by the names of the changed files, which is coarser than loading the DAGs with ${code('python')}.`,
    unknown !== undefined && quoted(unknown),
  ]);
}

function blameSentence(attribution: Attribution, it: string, pullNumber: number | undefined): Phrase {
  const { merges, nearby, reach, isDirect, isCoarse } = attribution;
  const accused = accusedIn(attribution);
  const what =
    reach === undefined ? 'what all tasks run with' : isCoarse && !isDirect ? 'a file that its DAG uses' : it;
  if (accused && pullNumber !== undefined)
    return say`This change touched ${what}, and no other that reached production then did.`;
  if (accused) return say`That came after ${mergesPhrase([accused])}, ${code(accused.subject)}, which touched ${what}.`;
  const { length } = changesAmong(suspectsIn(attribution));
  if (length === 1) return say`${mergesPhrase(merges)} touched ${what}, and other changes may have.`;
  const listed = say`${length} changes that reached production then may have done it, and the runs cannot tell them apart`;
  if (nearby.length === 0) return say`${listed}: ${mergesPhrase(merges)}.`;
  return say`${listed}: ${mergesPhrase(merges)} touched ${what}, and ${mergesPhrase(nearby)} could not be cleared.`;
}

function blamelessSentence({ arrived, nearby, isCoarse, isByBundle, unknown }: Attribution): Phrase {
  const look = say`Look to the data or the warehouse${isByBundle ? '' : say`, or to a deploy that took longer than ${code('deploy-delay')}`}.`;
  if (unknown !== undefined) return say`It is not known whether its code changed.`;
  if (arrived === 0) return say`The code did not change: no commit reached production then. ${look}`;
  const commits = arrived === 1 ? 'the one commit' : `the ${arrived} commits`;
  if (nearby.length > 0)
    return say`Its own ${isCoarse ? 'files' : 'code'} did not change in ${commits} that reached production then.`;
  return say`Its code did not change in ${commits} that reached production then. ${look}`;
}

export function ownersSentence(findings: readonly WatchFinding[]): Phrase {
  const owners = [...new Set(findings.flatMap((finding) => finding.owners ?? []))];
  return owners.length === 0 ? [] : say`${owners.length > 1 ? 'Owners' : 'Owner'}: ${someNames(owners, MOST_OWNERS)}.`;
}
