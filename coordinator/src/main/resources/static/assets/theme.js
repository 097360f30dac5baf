// Light or dark: as the system is, until the reader chooses the other.

import { forThisBrowser } from "./storage.js";

const KEY = "gpuplace.theme";

export function setUpTheme() {
  const button = document.getElementById("theme");
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const system = () => (prefersDark.matches ? "dark" : "light");
  const other = () => ((forThisBrowser.getItem(KEY) ?? system()) === "dark" ? "light" : "dark");
  const apply = () => {
    document.documentElement.dataset.theme = forThisBrowser.getItem(KEY) ?? "";
    button.textContent = other() === "dark" ? "Dark" : "Light";
    button.title = `Switch to the ${other()} theme`;
    // A canvas keeps the colours that it was painted in.
    document.dispatchEvent(new Event("themechange"));
  };
  button.addEventListener("click", () => {
    if (other() === system()) {
      forThisBrowser.removeItem(KEY);
    } else {
      forThisBrowser.setItem(KEY, other());
    }
    apply();
  });
  prefersDark.addEventListener("change", apply);
  apply();
}
