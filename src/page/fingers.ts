import { extent, mean } from 'd3-array';

/** A finger moves a little as it taps. */
const TAP_PIXELS = 5;

/**
 * Tells how far fingers have dragged sideways, by what factor they have spread, and around which point. d3 would also take
 * a drag up or down, which has to scroll. The surface's `touch-action` leaves that to the browser.
 */
export function followFingers(surface: HTMLElement, onMove: (pixels: number, factor: number, x: number) => void): void {
  const fingers = new Map<number, number>();
  const spread = (): number => {
    const [left = 0, right = 0] = extent(fingers.values());
    return Math.max(1, right - left);
  };
  surface.addEventListener('pointerdown', ({ pointerType, pointerId, clientX }) => {
    if (pointerType === 'touch') fingers.set(pointerId, clientX);
  });
  surface.addEventListener('pointermove', ({ pointerId, clientX }) => {
    const from = fingers.get(pointerId);
    if (from === undefined || (!surface.hasPointerCapture(pointerId) && Math.abs(clientX - from) <= TAP_PIXELS)) return;
    // The row that it came down on is drawn anew.
    surface.setPointerCapture(pointerId);
    const before = spread();
    fingers.set(pointerId, clientX);
    onMove(
      (clientX - from) / fingers.size,
      spread() / before,
      mean(fingers.values())! - surface.getBoundingClientRect().left,
    );
  });
  for (const type of ['pointerup', 'pointercancel'] as const)
    surface.addEventListener(type, ({ pointerId }) => fingers.delete(pointerId));
}
