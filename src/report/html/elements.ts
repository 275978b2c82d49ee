export function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** `tag` may have attributes after its name. */
export function element(tag: string, ...content: string[]): string {
  return `<${tag}>${content.join('')}</${tag.split(' ')[0]}>`;
}
