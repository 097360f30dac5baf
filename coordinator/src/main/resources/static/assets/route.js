// Addresses such as #/job/4711.0?rank=37. All that a view shows follows from its address, so any of them can be shared.

export function query(parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

export function address(view, subject, parameters) {
  const path = view === "cluster" ? "" : view + (subject ? `/${encodeURIComponent(subject)}` : "");
  return `#/${path}${query(parameters)}`;
}

export function currentRoute() {
  const [, view, subject, parameters] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s);
  return {
    view: view || "cluster",
    subject: decoded(subject),
    parameters: Object.fromEntries(new URLSearchParams(parameters)),
  };
}

/** The current address with these parameters changed; null removes one. */
export function here(changes) {
  const { view, subject, parameters } = currentRoute();
  return address(view, subject, { ...parameters, ...changes });
}

export function wholeNumber(parameter) {
  return /^\d{1,9}$/.test(parameter ?? "") ? Number(parameter) : undefined;
}

/** Someone who types an address may leave a % as it is. */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
