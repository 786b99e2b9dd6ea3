// The words of the supervisor's tools, and of the panels on people and doubts.

export const SUPERVISOR = {
  "change.failed": ["Not saved: {cause}.", "Nicht gespeichert: {cause}."],
  "change.notUndone": [
    "Not undone: {cause}. It was {about}",
    "Nicht rückgängig gemacht: {cause}. Es ging um {about}",
  ],
  "refusals.comment": ["A comment or dismissal", "Ein Kommentar oder eine Bestätigung"],

  "comment.open": ["Comment…", "Kommentar…"],
  "comment.title": ["Comment", "Kommentar"],
  "comment.conflict": [
    "Not saved: the comment has become “{comment}” meanwhile. Add that to yours, or save again to replace it.",
    "Nicht gespeichert: Der Kommentar lautet inzwischen „{comment}“. Ergänzen Sie Ihren darum, oder speichern Sie erneut, um ihn zu ersetzen.",
  ],
  "comment.about": ["the comment on {case}", "Kommentar zu {case}"],

  "split.open": ["Split…", "Teilen…"],
  "split.title": ["Split the stop", "Stopp teilen"],
  "split.hint": [
    "Name each cause in turn ({lasted}). A single part makes it one stop with one cause.",
    "Nennen Sie die Ursachen der Reihe nach ({lasted}). Ein einziger Teil macht daraus einen Stopp mit einer Ursache.",
  ],
  "split.part": ["Part {number}", "Teil {number}"],
  "split.byModel": ["(left to the model)", "(dem Modell überlassen)"],
  "split.minutes": ["Minutes", "Minuten"],
  "split.seconds": ["Seconds", "Sekunden"],
  "split.rest": ["Lasts to the end: {time}", "Dauert bis zum Ende: {time}"],
  "split.toEnd": ["Lasts to the end", "Dauert bis zum Ende"],
  "split.add": ["Add a part", "Teil hinzufügen"],
  "split.remove": ["Remove", "Entfernen"],
  "split.restore": ["Use the model’s split", "Teilung des Modells nutzen"],
  "split.needsCause": [
    "Name the cause of at least one part.",
    "Nennen Sie die Ursache mindestens eines Teils.",
  ],
  "split.needsLength": ["Each part needs a length.", "Jeder Teil braucht eine Dauer."],
  "split.tooLong": [
    "No time is left for the last part: the stop lasted {time}.",
    "Für den letzten Teil bleibt keine Zeit: Der Stopp dauerte {time}.",
  ],
  "split.then": ["{first}, then {next}", "{first}, dann {next}"],
  "split.unsaved": ["The split is not saved.", "Die Teilung ist nicht gespeichert."],

  "batch.all": ["Choose all on this page", "Alle auf dieser Seite wählen"],
  "batch.choose": ["Choose {case}", "{case} wählen"],
  "batch.clear": ["Choose none", "Keine wählen"],
  "batch.correct": ["Correct {count} {count:case|cases}…", "{count} {count:Fall|Fälle} korrigieren…"],
  "batch.title": ["One cause for {count} {count:case|cases}", "Eine Ursache für {count} {count:Fall|Fälle}"],
  "batch.hint": [
    "It replaces any earlier answer and split. Reports count every case, and the model learns it as one answer.",
    "Sie ersetzt frühere Antworten und Teilungen. Berichte zählen jeden Fall; das Modell lernt sie als eine Antwort.",
  ],
  "batch.oneLine": ["Choose cases of one line only.", "Wählen Sie nur Fälle einer Linie."],
  "batch.tooMany": ["Choose at most {most} cases at once.", "Wählen Sie höchstens {most} Fälle auf einmal."],
  "batch.about": ["{answer} for {count} {count:case|cases}", "{answer} für {count} {count:Fall|Fälle}"],
  "batch.changed": [
    "Nothing was saved: {count} of the cases changed meanwhile ({cause}). The others are still chosen.",
    "Nichts gespeichert: {count} der Fälle {count:wurde|wurden} inzwischen geändert ({cause}). Die anderen sind noch gewählt.",
  ],
  "batch.refused": [
    "{about}: it does not count for {count} of them ({cause}).",
    "{about}: Für {count} davon zählt das nicht ({cause}).",
  ],
  "batch.kept": [
    "{count} of the cases ({cause}); any others are undone",
    "{count} der Fälle ({cause}); alle anderen sind zurückgesetzt",
  ],

  "rename.open": ["Rename or merge…", "Umbenennen, zusammenlegen…"],
  "rename.title": ["Rename or merge a cause", "Ursache umbenennen oder zusammenlegen"],
  "rename.from": ["Cause", "Ursache"],
  "rename.to": ["New name", "Neuer Name"],
  "rename.hint": [
    "All its cases get the new name, past ones too. A name that exists already merges the two.",
    "Alle ihre Fälle bekommen den neuen Namen, auch frühere. Ein vorhandener Name legt beide zusammen.",
  ],
  "rename.completed": [
    "All its cases become {name}, past ones too.",
    "Alle ihre Fälle heißen dann {name}, auch frühere.",
  ],
  "rename.merges": [
    "{name} exists already: the two become one cause.",
    "{name} gibt es schon: Aus beiden wird eine Ursache.",
  ],
  "rename.same": ["That is its name already.", "So heißt sie bereits."],
  "rename.separator": [
    "A slash between spaces separates a place from its reason. Name the place {other}.",
    "Ein Schrägstrich mit Leerzeichen trennt Ort und Grund. Nennen Sie den Ort {other}.",
  ],
  "rename.about": ["the renaming to {name}", "Umbenennung in {name}"],
  "rename.underway": [
    "Renaming {old} to {name}… The old name shows until that is done.",
    "{old} wird in {name} umbenannt… Bis dahin steht noch der alte Name.",
  ],
  "rename.refused": [
    "The service has not renamed {old}. Look at the causes, and try again.",
    "Der Dienst hat {old} nicht umbenannt. Prüfen Sie die Ursachen, und versuchen Sie es erneut.",
  ],
  "rename.undo": ["Take back the renaming to {name}", "Umbenennung in {name} zurücknehmen"],

  "people.title": ["How well people’s answers fit", "Wie gut die Antworten zusammenpassen"],
  "people.method": [
    "The share of each person’s answers that seem right, judged by the answers to similar cases. It is an estimate, with a 90% interval, and the model weighs the answers by it.",
    "Der Anteil der Antworten jeder Person, die nach den Antworten zu ähnlichen Fällen richtig scheinen. Das ist eine Schätzung mit 90-%-Intervall; das Modell gewichtet die Antworten danach.",
  ],
  "people.unchecked": ["too few can be checked", "zu wenige lassen sich prüfen"],
  "people.unnamed": ["Without a name", "Ohne Namen"],
  "people.unreliable": [
    "The answers of {name} often differ from the others’, so they count for less. {name} may use the names differently, or know something that the others do not: look at a few cases together.",
    "Die Antworten von {name} weichen oft von den übrigen ab und zählen daher weniger. Vielleicht verwendet {name} die Namen anders oder weiß mehr als die anderen: Sehen Sie sich einige Fälle gemeinsam an.",
  ],
  "people.unreliableUnnamed": [
    "The answers without a name often differ from the others, so they count for less. Ask everybody to enter their name at the top.",
    "Die Antworten ohne Namen weichen oft von den übrigen ab und zählen daher weniger. Bitten Sie alle, oben ihren Namen einzutragen.",
  ],

  "recall.title": ["How much of each cause the model finds", "Wie viel das Modell von jeder Ursache findet"],
  "recall.few": [
    "{count} more {count:has|have} too few answers to tell.",
    "{count} weitere {count:hat|haben} zu wenige Antworten für eine Aussage.",
  ],
  "recall.method": [
    "Of the cases that people give this answer, the share that the model names too (recall). A high overall figure can hide a rare cause that it misses.",
    "Von den Fällen, denen Menschen diese Antwort geben, der Anteil, den auch das Modell so nennt (Recall). Eine hohe Gesamtzahl kann eine seltene Ursache verdecken, die es übersieht.",
  ],

  "doubts.dismiss": ["The answer is right", "Die Antwort stimmt"],
  "doubts.about": ["the dismissal of the doubt about {case}", "Bestätigung der Antwort für {case}"],
  "doubts.change": ["★ Change the answer to", "★ Antwort ändern in"],
  "doubts.card": [
    "{who} answered {answer}, but the answers to similar cases point to another cause.",
    "{who} hat {answer} geantwortet, aber die Antworten zu ähnlichen Fällen sprechen für eine andere Ursache.",
  ],
  "doubts.missed": [
    "The model finds only {share} of the “{label}” cases, so the answer may well be right.",
    "Das Modell findet nur {share} der Fälle „{label}“, die Antwort kann also gut stimmen.",
  ],
};
