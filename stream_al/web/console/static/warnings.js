// What makes the page's figures older than they look: a service, a feed or a machine that has gone silent.

import { when } from "./formats.js";
import { t } from "./words.js";

const NAMED = 3; // More names than these are only counted.

/**
 * @typedef {{ stream: string, feed_silent_since: string | null, silent_machines: Record<string, string> }} Line
 */

/**
 * @param {{ service_silent_since: string | null, streams: Line[] }} summary The answer of /api/streams.
 * @param {string} line The chosen line, or "" for all.
 * @returns {string[]}
 */
export function warnings({ service_silent_since: since, streams }, line) {
  if (since) return [t("warning.service", { time: when(since) })];
  const chosen = streams.filter(({ stream }) => !line || stream === line);
  const feeds = chosen.flatMap(({ stream, feed_silent_since: time }) => (time ? [silent(stream, time)] : []));
  const machines = chosen
    .filter((each) => !each.feed_silent_since)
    .flatMap(({ stream, silent_machines: all }) =>
      Object.entries(all).map(([name, time]) =>
        silent(chosen.length > 1 ? `${stream}: ${name}` : name, time),
      ),
    );
  return [
    ...(feeds.length ? [t("warning.feed", { names: listed(feeds) })] : []),
    ...(machines.length ? [t("warning.machine", { names: listed(machines), count: machines.length })] : []),
  ];
}

/** @type {(name: string, time: string) => string} */
const silent = (name, time) => t("warning.since", { name, time: when(time) });

/** @param {string[]} names */
function listed(names) {
  const rest = names.length > NAMED ? [t("warning.more", { count: names.length - NAMED })] : [];
  return [...names.slice(0, NAMED), ...rest].join(", ");
}
