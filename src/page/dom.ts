export type Child = Node | string | false | undefined;

/** Strings become text nodes, so no name is ever read as markup. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | number | boolean | undefined> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes))
    if (value !== undefined) element.setAttribute(name, String(value));
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

export function button(label: Child, onPress: () => void, attributes: Record<string, string> = {}): HTMLButtonElement {
  const element = make('button', { type: 'button', ...attributes }, label);
  element.addEventListener('click', onPress);
  return element;
}

export function chooser(
  label: string,
  options: readonly string[],
  onChoose: (index: number) => void,
): { element: HTMLElement; select: HTMLSelectElement } {
  const select = make('select', { autocomplete: 'off' }, ...options.map((option) => make('option', {}, option)));
  select.addEventListener('change', () => onChoose(select.selectedIndex));
  return { element: make('label', { class: 'chooser' }, `${label} `, select), select };
}

export function linkOut(label: string, href: string): HTMLElement {
  return make('a', { href, rel: 'noreferrer', target: '_blank' }, label);
}

/** Gives each mention of a pull request its address, if the page knows its repository. */
export function linkPulls(within: HTMLElement): void {
  const { repository } = document.querySelector('main')!.dataset;
  for (const anchor of repository ? within.querySelectorAll<HTMLAnchorElement>('[data-pull]') : [])
    anchor.href = `${repository}/pull/${anchor.dataset.pull}`;
}
