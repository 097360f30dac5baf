// Makes elements. A child that is not an element becomes text, so nobody's words can become markup.

const SVG = "http://www.w3.org/2000/svg";

/** `html("a.tile.healthy", {href}, "text", [more])`; the attributes may be left out. */
export function html(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, contents);
}

export function svg(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS(SVG, tag), classes, contents);
}

/** The items, with a separator between each two. */
export function joined(items, separator = ", ") {
  return items.flatMap((item, i) => (i === 0 ? [item] : [separator, item]));
}

const isAbsent = (value) => value === undefined || value === null || value === false;

function fill(element, classes, contents) {
  const attributes = contents[0]?.constructor === Object ? contents.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (isAbsent(value)) {
      continue;
    }
    if (name.startsWith("--")) {
      // The content security policy allows styles only this way.
      element.style.setProperty(name, value);
    } else {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  if (classes.length > 0) {
    element.classList.add(...classes);
  }
  for (const child of contents.flat(Number.POSITIVE_INFINITY)) {
    if (!isAbsent(child) && child !== "") {
      element.append(child);
    }
  }
  return element;
}
