// Numbers and times as people read them, in the browser's language and zone.

const TIME = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const DAY_AND_TIME = new Intl.DateTimeFormat([], {
  day: "numeric",
  month: "short",
  hour: "numeric",
  minute: "2-digit",
});

export const percent = (share) => `${Math.round(100 * share)}%`;
export const whole = (number) => Math.round(number).toLocaleString();
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const dayAndTime = (timestamp) => (timestamp ? DAY_AND_TIME.format(new Date(timestamp)) : "no time");
export const fold = (name) => name?.trim().replace(/\s+/g, " ").toLowerCase();

// A row's id may be a part's number. A stop's only repeats its line and time.
export const ownId = ({ stream, id }) => (id.startsWith(`${stream}:`) ? "" : id);

export function value(item) {
  if (typeof item !== "number") return String(item ?? "missing");
  return item.toLocaleString([], { maximumSignificantDigits: 6 });
}

export function when(timestamp) {
  const time = new Date(timestamp);
  return time.toDateString() === new Date().toDateString() ? TIME.format(time) : dayAndTime(timestamp);
}

export function ago(timestamp) {
  const minutes = (Date.now() - Date.parse(timestamp)) / 60_000;
  if (!(minutes >= 0 && minutes < 24 * 60)) return "";
  if (minutes < 1) return "just now";
  return minutes < 120 ? `${Math.floor(minutes)} min ago` : `${Math.floor(minutes / 60)} h ago`;
}

export function duration(seconds) {
  const total = Math.round(seconds);
  if (total < 60) return `${total} s`;
  if (total < 3600) return `${Math.floor(total / 60)} min ${total % 60} s`;
  return `${Math.floor(total / 3600)} h ${Math.floor((total % 3600) / 60)} min`;
}

export function author(item) {
  if (item.source === "human") return item.labeller ?? "a person";
  if (item.source === "rule") return "a rule";
  return item.confidence === null ? "" : `the model, ${percent(item.confidence)} sure`;
}
