// The words for each `code` of the API's errors, and for the reasons why the service refuses a label.
// Each is a clause that follows a colon. An error's `facts` fill the braces.

export const ERRORS = {
  "error.unreachable": ["the console cannot be reached", "die Konsole ist nicht erreichbar"],
  "error.kafka": ["waiting for Kafka", "Kafka antwortet nicht"],
  "error.reading": [
    "the console is reading its data ({percent}%)",
    "die Konsole liest ihre Daten ({percent} %)",
  ],
  "error.fault": ["something went wrong in the console", "in der Konsole ist ein Fehler aufgetreten"],
  "error.signed-out": ["you are not signed in", "Sie sind nicht angemeldet"],
  "error.wrong-token": ["that is not the token", "das ist nicht der Zugangsschlüssel"],
  "error.wrong-host": [
    "the console does not answer at this address",
    "die Konsole antwortet unter dieser Adresse nicht",
  ],
  "error.other-site": [
    "other sites may not send to the console",
    "andere Seiten dürfen nichts an die Konsole senden",
  ],
  "error.bad-request": [
    "the console did not understand the page",
    "die Konsole hat die Seite nicht verstanden",
  ],
  "error.too-large": ["that is too much at once", "das ist zu viel auf einmal"],

  // Labels.
  "error.unknown-case": ["the service no longer knows this case", "der Dienst kennt diesen Fall nicht mehr"],
  "error.unknown-class": ["this answer is not allowed here", "diese Antwort ist hier nicht erlaubt"],
  "error.conflict": ["somebody else answered first", "jemand anderes hat zuerst geantwortet"],
  "error.superseded": ["a later answer stands", "eine spätere Antwort gilt"],
  "error.internal": ["something went wrong in the service", "im Dienst ist ein Fehler aufgetreten"],
  "error.set-aside": [
    "the service has set this line aside after a fault",
    "der Dienst hat diese Linie nach einem Fehler ausgesetzt",
  ],
  "error.not-latest": ["it is not the latest renaming", "es ist nicht die letzte Umbenennung"],
  "error.renaming": ["a renaming is still under way", "eine Umbenennung läuft noch"],
  "error.limit": ["there is no room for another name", "für einen weiteren Namen ist kein Platz"],
  "error.invalid": [
    "an entry is empty, too long or not allowed",
    "eine Angabe ist leer, zu lang oder nicht erlaubt",
  ],

  // Reports, lists and exports.
  "error.unknown-stream": ["there is no line “{name}”", "es gibt keine Linie „{name}“"],
  "error.unknown-place": ["there is no place “{name}”", "es gibt keinen Ort „{name}“"],
  "error.unknown-reason": ["there is no reason “{name}”", "es gibt keinen Grund „{name}“"],
  "error.unknown-category": ["there is no category “{name}”", "es gibt keine Kategorie „{name}“"],
  "error.unknown-product": ["there is no product “{name}”", "es gibt kein Produkt „{name}“"],
  "error.unknown-shift": ["there is no shift “{name}”", "es gibt keine Schicht „{name}“"],
  "error.no-roster": [
    "this line has no shifts: see --roster",
    "diese Linie hat keine Schichten: siehe --roster",
  ],
  "error.bad-date": ["“{text}” is not a date", "„{text}“ ist kein Datum"],
  "error.dates-reversed": ["the last day is before the first", "der letzte Tag liegt vor dem ersten"],
  "error.period-and-dates": [
    "choose a period or dates, not both",
    "wählen Sie einen Zeitraum oder Daten, nicht beides",
  ],
  "error.too-many-days": ["choose at most {most} days", "wählen Sie höchstens {most} Tage"],
  "error.too-many-rows": [
    "there would be too many rows: group by less, or choose fewer days",
    "es wären zu viele Zeilen: Gruppieren Sie gröber, oder wählen Sie weniger Tage",
  ],
  "error.not-a-line": [
    "only a line’s stops have minutes to report",
    "nur die Stopps einer Linie haben Minuten für einen Bericht",
  ],
  "error.no-line": ["no line has sent a state yet", "noch keine Linie hat einen Zustand gesendet"],
  "error.compare-outside": [
    "the day to compare at must lie within the period, after its first day",
    "der Tag des Vergleichs muss im Zeitraum liegen, nach dessen erstem Tag",
  ],
  "error.compare-by-time": [
    "a day or a week has no before and after: group by something else",
    "ein Tag oder eine Woche hat kein Vorher und Nachher: Gruppieren Sie anders",
  ],
  "error.busy": [
    "another export is running: try again soon",
    "ein anderer Export läuft: Versuchen Sie es gleich wieder",
  ],
  "error.no-room": ["the console’s disk is full", "die Festplatte der Konsole ist voll"],
};
