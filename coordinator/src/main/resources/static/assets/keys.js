// The keyboard. Tab stops once in each row of tiles, and the arrows move among them.

const STEPS = new Map([
  ["ArrowLeft", [0, -1]],
  ["ArrowRight", [0, 1]],
  ["ArrowUp", [-1, 0]],
  ["ArrowDown", [1, 0]],
]);

export function setUpKeys() {
  document.getElementById("skip").addEventListener("click", () => document.querySelector("main").focus());
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, dialog")) {
      return;
    }
    const row = event.target.closest(".row");
    if (event.key === "/") {
      event.preventDefault();
      document.getElementById("search").focus();
    } else if (row && STEPS.has(event.key)) {
      event.preventDefault();
      neighbour(row, event.target, STEPS.get(event.key))?.focus();
    }
  });
}

function neighbour(row, link, [down, right]) {
  const column = [...row.querySelectorAll("a")].indexOf(link) + right;
  const next = down === 0 ? row : down > 0 ? row.nextElementSibling : row.previousElementSibling;
  const links = next?.querySelectorAll("a") ?? [];
  return links[Math.min(column, links.length - 1)];
}
