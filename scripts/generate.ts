// Writes action.yml and docs/settings.md from the one schema. `npm run bundle` runs it.
import { writeFileSync } from 'node:fs';
import { actionFile, settingsPage } from './reference.js';

writeFileSync('action.yml', actionFile());
writeFileSync('docs/settings.md', settingsPage());
