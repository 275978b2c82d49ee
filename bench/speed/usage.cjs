// Preloaded into a benchmarked process, to report what it used.
process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  process.stderr.write(`\nusage ${(userCPUTime + systemCPUTime) / 1e6} ${maxRSS / 1000}\n`);
});
