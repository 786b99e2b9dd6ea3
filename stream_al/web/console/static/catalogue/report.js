// The words of the list of verdicts and of the report.

export const REPORT = {
  "tab.verdicts": ["Verdicts", "Ergebnisse"],
  "verdicts.none": [
    "No cases yet. They appear here as soon as the line sends events.",
    "Noch keine Fälle. Sie erscheinen hier, sobald die Linie Ereignisse sendet.",
  ],
  "verdicts.noLabel": ["none yet", "noch keins"],
  "verdicts.modelSaid": ["model said {label}", "Modell sagte {label}"],
  "verdicts.open": ["question open", "Frage offen"],
  "verdicts.pending": ["saved, not yet learned", "gespeichert, noch nicht gelernt"],
  "verdicts.refused": ["{answer} not accepted", "{answer} nicht angenommen"],
  "verdicts.answer": ["Answer", "Antworten"],
  "verdicts.change": ["Change", "Ändern"],
};
