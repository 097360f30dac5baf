// Remembers where the reader was in each entry of the browser's history, for Back, Forward and reloading.
// The browser can't: it would scroll before the view has been fetched.

const places = new Map();
let shownEntry = null;

history.scrollRestoration = "manual";
addEventListener("pagehide", () => history.replaceState({ ...history.state, place: placeNow() }, ""));

const linksTo = (href) => [...document.querySelectorAll("main a[href]")].filter((link) => link.href === href);

function placeNow() {
  const { href } = document.activeElement ?? {};
  return { top: scrollY, href, nth: linksTo(href).indexOf(document.activeElement) };
}

/** To be called when the address has changed, while the old view still shows. */
export function leavePlace() {
  if (shownEntry) {
    places.set(shownEntry, placeNow());
  }
  shownEntry = null;
}

/** To be called once the new view shows. Returns whether the reader has been in this entry before, and is back there. */
export function returnToPlace() {
  if (!history.state?.entry) {
    history.replaceState({ entry: `${Date.now()} ${places.size}` }, "");
  }
  shownEntry = history.state.entry;
  const place = places.get(shownEntry) ?? history.state.place;
  if (place) {
    linksTo(place.href)[place.nth]?.focus({ preventScroll: true });
    scrollTo(0, place.top);
  }
  return Boolean(place);
}

export const showChosen = () => document.querySelector("main .chosen")?.scrollIntoView({ block: "center" });
