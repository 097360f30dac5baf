// The browser's storage, which its settings may forbid. Values then last until the page is left.

function storage(name) {
  try {
    window[name].getItem("gpuplace");
    return window[name];
  } catch {
    const values = new Map();
    return {
      getItem: (key) => values.get(key) ?? null,
      setItem: (key, value) => values.set(key, value),
      removeItem: (key) => values.delete(key),
    };
  }
}

export const forThisTab = storage("sessionStorage");
export const forThisBrowser = storage("localStorage");
