import { byRise, type Modification, isTimed } from '../../model/edit.js';
import { median } from '../../statistics/summary.js';
import { movedTo } from './find-work.js';
import type { Measurement } from './measure.js';

/** The modifications, if nothing that the change could have slowed were slow by chance or by load. The largest rise comes first. */
export function atFaceValue({ modifications, suspects, turned, work, models }: Measurement): Modification[] {
  const isOfWork = ({ cause, edits }: Modification): boolean =>
    edits.some(isTimed) && ['slower', 'faster', 'many'].includes(cause?.kind ?? '');
  const inModels = new Set(models.flatMap((measured) => [...measured.modifications, ...measured.unsure]));
  const inTasks =
    turned.length > 0
      ? [...work.faster, ...work.slower, ...work.unsure].filter((modification) => !inModels.has(modification))
      : suspects.flatMap((suspect) => {
          const seconds = median(suspect.readings.map(({ timing }) => timing.seconds));
          return seconds > suspect.level.seconds ? movedTo(suspect, seconds) : [];
        });
  const moved = [...inTasks, ...models.flatMap((measured) => measured.atFaceValue.filter(isOfWork))].sort(byRise);
  return [...modifications.filter((modification) => !isOfWork(modification)), ...moved].map((each) => ({
    ...each,
    isTentative: false,
  }));
}
