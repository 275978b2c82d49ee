// Starts the program beside it from V8's code cache, which halves the cost of the hundreds of starts in a test run.
const fs = process.getBuiltinModule('node:fs');
const { Script } = process.getBuiltinModule('node:vm');
const { pathToFileURL } = process.getBuiltinModule('node:url');

const filename = `${__dirname}/program.js`;
const cache = `${filename}.cache`;
const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
const source = fs.readFileSync(filename, 'utf8').replace(/^#!.*/, '');
const script = new Script(`(require, programUrl) => {${source}\n}`, { filename, cachedData });
if (!cachedData) {
  process.on('exit', () => {
    fs.writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
    fs.renameSync(`${cache}.${process.pid}`, cache);
  });
}
script.runInThisContext()(require, pathToFileURL(filename).href);
