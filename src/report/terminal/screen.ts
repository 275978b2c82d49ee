import pc from 'picocolors';
import { PLAIN, type Style } from '../phrase.js';

export interface Screen {
  /** Infinity for a pipe. */
  width: number;
  colour: boolean;
  /** `osc8` is a terminal's hyperlink. `url` prints each address in full. */
  links: 'osc8' | 'url' | 'none';
  /** The addresses were asked for, so even the compact table is followed by them. */
  listsUrls?: boolean;
}

/** A report of this width fits a chat message and half a screen. */
export const COMPACT_WIDTH = 100;

export function colours({ colour }: Screen): ReturnType<typeof pc.createColors> {
  return pc.createColors(colour);
}

export function styleFor(screen: Screen): Style {
  const write = (label: string, url: string, isNeeded: boolean): string => {
    if (label === '') return url;
    if (screen.links === 'osc8') return `\u001b]8;;${url}\u0007${label}\u001b]8;;\u0007`;
    return isNeeded ? `${label} (${url})` : label;
  };
  return { ...PLAIN, strong: colours(screen).bold, link: write };
}
