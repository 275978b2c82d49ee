// The last step of `npm run bundle`.
import { shipCompanions } from './companions.js';

for (const bundle of ['dist/action', 'dist/cli']) await shipCompanions(bundle);
