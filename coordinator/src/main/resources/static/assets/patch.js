// Brings what is shown up to date in place, so that focus, selected text, scrolling and typing outlast a refresh.

/** Gives `shown` the children of `wanted`. Those with a `data-key` are matched by it, and the others by their order. */
export function patch(shown, wanted) {
  const focused = document.activeElement;
  patchChildren(shown, wanted);
  if (focused?.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function patchChildren(shown, wanted) {
  const spare = Map.groupBy(shown.childNodes, keyOf);
  const children = [...wanted.childNodes].map((child) => {
    const match = spare.get(keyOf(child))?.shift();
    return match ? patchNode(match, child) : child;
  });
  for (const child of [...spare.values()].flat()) {
    child.remove();
  }
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next) {
      next = next.nextSibling;
    } else {
      shown.insertBefore(child, next);
    }
  }
}

function patchNode(shown, wanted) {
  if (!wanted.plot && shown.isEqualNode(wanted)) {
    return shown;
  }
  if (shown instanceof Text) {
    shown.data = wanted.data;
  } else if (wanted.plot) {
    // A chart makes its own children.
    shown.ariaLabel = wanted.ariaLabel;
    shown.plot = wanted.plot;
  } else {
    patchAttributes(shown, wanted);
    patchChildren(shown, wanted);
  }
  return shown;
}

function patchAttributes(shown, wanted) {
  for (const name of shown.getAttributeNames()) {
    // Whether details are open is the reader's choice.
    if (!wanted.hasAttribute(name) && name !== "open") {
      shown.removeAttribute(name);
    }
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) === value) {
      continue;
    }
    if (name === "style") {
      shown.style.cssText = value;
    } else {
      shown.setAttribute(name, value);
    }
    if (name === "value") {
      shown.value = value;
    }
  }
}
