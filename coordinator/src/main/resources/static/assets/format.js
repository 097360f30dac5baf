// Values as text. One that is unknown is a dash, never a zero.

export const UNKNOWN = "-";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const SHORT_UUID = 12;
const NUMBERS = new Intl.NumberFormat("en");

export const isKnown = (value) => value !== undefined && value !== null;

export const number = (value) => (isKnown(value) ? NUMBERS.format(value) : UNKNOWN);

export const measure = (value, unit) => (isKnown(value) ? `${number(Math.round(value))}${unit}` : UNKNOWN);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const listed = (values) => (values?.length > 0 ? values.join(", ") : UNKNOWN);

export const shortUuid = (uuid) => (/^(GPU|MIG)-[\da-f]{8}-/i.test(uuid) ? uuid.slice(0, SHORT_UUID) : uuid);

export const gpuName = (gpu) =>
  isKnown(gpu.index) ? `${gpu.parent ? "MIG" : "GPU"} ${gpu.index}` : shortUuid(gpu.uuid);

export function bytes(value) {
  if (!isKnown(value)) {
    return UNKNOWN;
  }
  const power = Math.floor(Math.log2(Math.max(value, 1)) / 10);
  const scaled = value / 1024 ** power;
  return `${number(Number(scaled.toFixed(scaled < 100 ? 1 : 0)))} ${UNITS[power]}`;
}

/** The percentage of the memory that is in use, if that is known. */
export function percentUsed(memory) {
  const known = isKnown(memory?.usedBytes) && memory.totalBytes > 0;
  return known ? Math.min(100, (100 * memory.usedBytes) / memory.totalBytes) : undefined;
}

export const percent = (value) => (value > 0 && value < 1 ? "<1%" : measure(value, "%"));

/** With fewer decimals as it grows. */
function rounded(value) {
  return value > 0 && value < 0.01 ? "<0.01" : number(Number(value.toFixed(value < 1 ? 2 : value < 100 ? 1 : 0)));
}

export const gpuHours = (seconds) => (isKnown(seconds) ? rounded(seconds / 3600) : UNKNOWN);

export function energy(joules) {
  if (!isKnown(joules)) {
    return UNKNOWN;
  }
  return joules < 3.6e6 ? `${rounded(joules / 3600)} Wh` : `${rounded(joules / 3.6e6)} kWh`;
}

export function memoryText(memory) {
  return bytes(memory?.usedBytes) + (isKnown(memory?.totalBytes) ? ` of ${bytes(memory.totalBytes)}` : "");
}

/** Such as 2026-03-01T10:00:00, in the reader's zone. */
export function localTime(instant) {
  const date = new Date(instant);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** In the reader's zone, and without the date if that is today's. */
export function time(instant) {
  if (!isKnown(instant)) {
    return UNKNOWN;
  }
  const [day, clock] = localTime(instant).split("T");
  return localTime(Date.now()).startsWith(day) ? clock : `${day} ${clock}`;
}

/** How long a job ran, or has run so far. */
export function duration({ state, startedAt, endedAt }) {
  if (!endedAt && state !== "running") {
    return UNKNOWN;
  }
  return span((new Date(endedAt ?? Date.now()) - new Date(startedAt)) / 1000);
}

export function span(exactSeconds) {
  const seconds = Math.max(0, Math.round(exactSeconds));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) {
    return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  }
  if (hours > 0) {
    return `${hours} h ${minutes % 60} min`;
  }
  return minutes > 0 ? `${minutes} min` : `${seconds} s`;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
