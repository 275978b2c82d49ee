import { byRise, type Finding, isTimed } from '../../model/edit.js';
import { median } from '../../statistics/summary.js';
import { movedTo } from './find-work.js';
import type { Measurement } from './measure.js';

/** The findings, if nothing that the change could have slowed were slow by chance or by load. The largest rise comes first. */
export function atFaceValue({ findings, suspects, turned, work, models }: Measurement): Finding[] {
  const isOfWork = ({ cause, edits }: Finding): boolean =>
    edits.some(isTimed) && ['slower', 'faster', 'many'].includes(cause?.kind ?? '');
  const inModels = new Set(models.flatMap((measured) => [...measured.findings, ...measured.unsure]));
  const inTasks =
    turned.length > 0
      ? [...work.faster, ...work.slower, ...work.unsure].filter((finding) => !inModels.has(finding))
      : suspects.flatMap((suspect) => {
          const seconds = median(suspect.readings.map(({ timing }) => timing.seconds));
          return seconds > suspect.level.seconds ? movedTo(suspect, seconds) : [];
        });
  const moved = [...inTasks, ...models.flatMap((measured) => measured.atFaceValue.filter(isOfWork))].sort(byRise);
  return [...findings.filter((finding) => !isOfWork(finding)), ...moved].map((each) => ({
    ...each,
    isTentative: false,
  }));
}
