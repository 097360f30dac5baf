// Waits that end early when their signal is aborted.

function until(signal, begin) {
  const done = new AbortController();
  return new Promise((resolve) => {
    if (signal.aborted) {
      resolve();
    }
    signal.addEventListener("abort", resolve, { signal: done.signal });
    begin(resolve, done.signal);
  }).finally(() => done.abort());
}

export function pause(milliseconds, signal) {
  return until(signal, (resolve, done) => {
    const timer = setTimeout(resolve, milliseconds);
    done.addEventListener("abort", () => clearTimeout(timer));
  });
}

export async function visible(signal) {
  if (document.hidden) {
    await until(signal, (resolve, done) => document.addEventListener("visibilitychange", resolve, { signal: done }));
  }
}
