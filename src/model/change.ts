/** A file that a change touched, by its path from the repository's root. */
export interface ChangedFile {
  path: string;
  isRemoved: boolean;
}
