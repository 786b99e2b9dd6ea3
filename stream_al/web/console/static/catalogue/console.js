// The words of the page's frame, the questions and the overview.

export const CONSOLE = {
  // The frame.
  "tab.questions": ["Questions", "Fragen"],
  "tab.overview": ["Overview", "Übersicht"],
  line: ["Line", "Linie"],
  allLines: ["All lines", "Alle Linien"],
  yourName: ["Your name", "Ihr Name"],
  undo: ["Undo", "Rückgängig"],
  close: ["Close", "Schließen"],
  save: ["Save", "Speichern"],
  ok: ["OK", "OK"],
  "keys.tooSoon": [
    "That key came too soon, and saved nothing. Read the question, then press again.",
    "Die Taste kam zu früh und hat nichts gespeichert. Bitte die Frage lesen und erneut drücken.",
  ],
  "keys.typing": [
    "Typing here saves nothing. To name a cause, choose its place or “New cause” first.",
    "Tippen speichert hier nichts. Wählen Sie zuerst den Ort oder „Neue Ursache“.",
  ],
  "signIn.title": ["Sign in", "Anmelden"],
  "signIn.token": ["Access token", "Zugangsschlüssel"],
  signOut: ["Sign out", "Abmelden"],
  "signOut.failed": ["Not signed out: {cause}", "Nicht abgemeldet: {cause}"],
  "signIn.wrong": ["That is not the token.", "Das ist nicht der Zugangsschlüssel."],

  // Lines.
  "lines.choose": ["Choose a line", "Wählen Sie eine Linie"],
  "lines.open": ["{count} open", "{count} offen"],
  "lines.none": ["No lines yet", "Noch keine Linien"],
  "lines.noneHint": [
    "A line appears with its first event. Check that “stream-al run” is running, and that events reach Kafka.",
    "Eine Linie erscheint mit ihrem ersten Ereignis. Prüfen Sie, ob „stream-al run“ läuft und Ereignisse in Kafka ankommen.",
  ],
  "lines.unknown": ["There is no line “{line}”", "Es gibt keine Linie „{line}“"],
  "lines.unknownHint": [
    "Choose one of these, and renew your bookmark.",
    "Wählen Sie eine von diesen, und erneuern Sie Ihr Lesezeichen.",
  ],

  // Errors.
  "trouble.stale": ["Not up to date: {cause}. Trying again…", "Nicht aktuell: {cause}. Neuer Versuch läuft…"],
  "warning.service": [
    "The service has been silent since {time}. All figures are from then or earlier; answers are kept for it.",
    "Der Dienst schweigt seit {time}. Keine Zahl ist neuer; Antworten werden für ihn aufbewahrt.",
  ],
  "warning.feed": ["No data arrives from {names}.", "Von {names} kommen keine Daten."],
  "warning.machine": [
    "Silent {count:machine|machines}: {names}.",
    "Stumme {count:Maschine|Maschinen}: {names}.",
  ],
  "warning.since": ["{name} (since {time})", "{name} (seit {time})"],
  "warning.more": ["and {count} more", "und {count} weitere"],

  // Names and times.
  quoted: ["“{text}”", "„{text}“"],
  cantTell: ["Can’t tell", "Weiß nicht"],
  person: ["a person", "eine Person"],
  somebody: ["Somebody", "Jemand"],
  rule: ["a rule", "eine Regel"],
  model: ["the model, {share} sure", "das Modell, {share} sicher"],
  modelAlone: ["the model", "das Modell"],
  noTime: ["no time", "ohne Zeit"],
  justNow: ["just now", "gerade eben"],
  ago: ["{time} ago", "vor {time}"],

  // Answers.
  "answer.about": ["{answer} for {case}", "{answer} für {case}"],
  "answer.saving": ["Saving…", "Wird gespeichert…"],
  "answer.saved": ["✓ Saved: {about}", "✓ Gespeichert: {about}"],
  "answer.removed": ["✓ Answer removed for {case}", "✓ Antwort entfernt für {case}"],
  "answer.unconfirmed": [
    "Not confirmed yet: {about}. Keep this page open: it tries again.",
    "Noch nicht bestätigt: {about}. Lassen Sie die Seite offen: Sie versucht es weiter.",
  ],
  "answer.underway": [
    "Not saved: your earlier answer for {case} is still on its way.",
    "Nicht gespeichert: Ihre frühere Antwort für {case} ist noch unterwegs.",
  ],
  "answer.refusedTitle": ["Not accepted", "Nicht angenommen"],
  "answer.refused": ["{about} does not count: {cause}.", "{about} zählt nicht: {cause}."],
  "answer.undone": ["Undone: {about}", "Rückgängig gemacht: {about}"],
  "answer.notUndone": [
    "Not undone: {cause}. Yours was {about}",
    "Nicht rückgängig gemacht: {cause}. Ihre Antwort war {about}",
  ],
  "answer.byOther": ["{who} has answered {answer}", "{who} hat {answer} geantwortet"],
  "answer.replaced": ["{about} no longer stands. {change}.", "{about} gilt nicht mehr. {change}."],
  "agreement.same": ["The model agreed.", "Das Modell sah es genauso."],
  "agreement.place": [
    "The model agreed on the place, and had said {other}.",
    "Das Modell sah denselben Ort und hatte {other} vermutet.",
  ],
  "agreement.other": ["The model had said {other}.", "Das Modell hatte {other} vermutet."],
  "agreement.none": ["The model had no explanation.", "Das Modell hatte keine Erklärung."],
  "answer.takenBack": ["The earlier answer has been taken back", "Die frühere Antwort wurde zurückgenommen"],
  "conflict.yours": ["Yours has not been saved: {about}.", "Ihre Antwort wurde nicht gespeichert: {about}."],
  "conflict.comment": ["Comment: {comment}", "Kommentar: {comment}"],
  "conflict.stands": ["That answer stands for {case}.", "Diese Antwort gilt für {case}."],
  "conflict.keep": ["Keep {answer}", "{answer} behalten"],
  "conflict.leave": ["Leave it", "So lassen"],
  "conflict.replace": ["Save {answer} instead", "Stattdessen {answer} speichern"],
  "conflict.kept": ["Nothing was changed for {case}", "Nichts geändert für {case}"],

  // Questions.
  "questions.list": ["Open questions, newest first", "Offene Fragen, neueste zuerst"],
  "questions.older": ["and {count} older", "und {count} ältere"],
  "questions.none": ["Nothing to answer", "Nichts zu beantworten"],
  "questions.noneHint": [
    "Leave this page open: new questions appear by themselves. To correct an earlier case, go to {tab}.",
    "Lassen Sie die Seite offen: Neue Fragen erscheinen von selbst. Frühere Fälle korrigieren Sie unter {tab}.",
  ],

  // A case.
  "card.stop": ["Why did {lead} stop?", "Warum stand {lead}?"],
  "card.anyStop": ["Why did the line stop?", "Warum stand die Linie?"],
  "card.row": ["What fits this case?", "Was passt zu diesem Fall?"],
  "card.lasted": ["lasted {time}", "Dauer {time}"],
  "card.running": ["not ended yet", "noch nicht beendet"],
  "card.speed": ["speed {speed} before the stop", "Leistung {speed} vor dem Stopp"],
  "card.confirm": ["★ Confirm the model’s suggestion", "★ Vorschlag des Modells bestätigen"],
  "card.suggested": ["★ The model suggested", "★ Das Modell schlug vor"],
  "card.answered": ["✓ {who} answered", "✓ {who} hat geantwortet"],
  "card.hiddenStop": [
    "Choose the place where the trouble began: often the first to halt. You see the model’s view after you answer.",
    "Wählen Sie den Ort, an dem die Störung begann: oft der erste Halt. Was das Modell meint, sehen Sie danach.",
  ],
  "card.hidden": [
    "You see the model’s view after you answer.",
    "Was das Modell meint, sehen Sie nach Ihrer Antwort.",
  ],
  "card.unexplained": [
    "Not explained yet: this stop is unlike any that has been answered.",
    "Noch nicht erklärt: Dieser Stopp gleicht keinem beantworteten.",
  ],
  "card.similar": ["Similar cases", "Ähnliche Fälle"],
  "card.parts": [
    "The cause seems to have changed: first {parts}. An answer counts for the part at its place, or else for the first.",
    "Die Ursache hat wohl gewechselt: zuerst {parts}. Eine Antwort gilt für den Teil an ihrem Ort, sonst für den ersten.",
  ],
  "card.ownParts": [
    "Split by hand: first {parts}. A new answer is for the whole stop.",
    "Von Hand geteilt: zuerst {parts}. Eine neue Antwort gilt für den ganzen Stopp.",
  ],
  "card.hiddenInList": ["hidden while it may be asked about", "verborgen, bis die Frage geklärt ist"],
  "card.notExplained": ["not explained yet", "noch nicht erklärt"],
  "card.laterPart": [", then {part}", ", dann {part}"],
  "card.newCause": ["New cause…", "Neue Ursache…"],
  "card.remove": ["Remove the answer", "Antwort entfernen"],
  "card.firstAnswer": [
    "No answer has been given yet. Name the first with “New cause”.",
    "Noch gibt es keine Antwort. Nennen Sie die erste mit „Neue Ursache“.",
  ],
  "card.now": ["Now {answer}, by {who}.", "Derzeit {answer} ({who})."],
  "card.closed": [
    "Closed as “can’t tell”. An answer still counts.",
    "Mit „Weiß nicht“ geschlossen. Eine Antwort zählt noch.",
  ],
  "card.expired": [
    "This question has expired, but an answer still counts.",
    "Diese Frage ist abgelaufen, aber eine Antwort zählt noch.",
  ],
  "card.reopened": [
    "Your answer was taken back. Choose again.",
    "Ihre Antwort wurde zurückgenommen. Wählen Sie neu.",
  ],
  "card.below": ["↓ More below", "↓ Weitere unten"],
  "card.next": ["Next question", "Nächste Frage"],
  "card.chain": ["The states pointed this way: {chain}", "Die Zustände wiesen diesen Weg: {chain}"],
  "card.noEvidence": [
    "The console holds no picture of this case.",
    "Zu diesem Fall hat die Konsole kein Bild.",
  ],
  "card.gone": ["The console no longer holds this case.", "Die Konsole hat diesen Fall nicht mehr."],
  "review.title": ["Look at a case", "Fall ansehen"],
  "review.failed": ["Cannot show {case}: {cause}", "{case} lässt sich nicht zeigen: {cause}"],
  "review.change": ["Change this answer", "Diese Antwort ändern"],
  "review.readOnly": [
    "This case is only shown to compare. Close it to answer your question.",
    "Dieser Fall dient nur zum Vergleich. Schließen Sie ihn, um Ihre Frage zu beantworten.",
  ],
  "naming.title": ["New cause", "Neue Ursache"],
  "naming.cause": ["Name the cause", "Ursache benennen"],
  "naming.needsWord": ["Use at least one letter or digit.", "Mindestens ein Buchstabe oder eine Ziffer."],
  "naming.separator": [
    "Not saved: a slash between spaces separates a place from its reason. Name the place {other}, or put the reason in its own field.",
    "Nicht gespeichert: Ein Schrägstrich mit Leerzeichen trennt Ort und Grund. Nennen Sie den Ort {other}, oder schreiben Sie den Grund in sein Feld.",
  ],
  "naming.class": ["Answer", "Antwort"],
  "naming.place": ["Place", "Ort"],
  "naming.reason": ["Reason, if you know it", "Grund, falls bekannt"],
  "reasons.title": ["{place}: what was the reason?", "{place}: Was war der Grund?"],
  "reasons.code": ["The code that goes with it is {code}.", "Dazu gehört der Code {code}."],
  "reasons.unknown": ["Reason not known", "Grund unbekannt"],
  "reasons.elsewhere": ["Reasons at other places", "Gründe an anderen Orten"],
  "reasons.add": ["Add a reason…", "Grund ergänzen…"],
  "reasons.first": ["Reason", "Grund"],
  "reasons.new": ["Another reason", "Anderer Grund"],

  // Why the model suggests a cause.
  "because.like": [
    "It {said}, like {count} {count:stop|stops} answered as {label}.",
    "Der Stopp {said}, wie {count} {count:Stopp|Stopps} mit der Antwort {label}.",
  ],
  "because.alone": ["It {said}.", "Der Stopp {said}."],
  "because.unlike": [
    "Not explained yet: it {said}, and is unlike any answered stop.",
    "Noch nicht erklärt: Der Stopp {said} und gleicht keinem beantworteten.",
  ],
  "because.noFact": [
    "It fits {label} best, but no single fact stands out.",
    "{label} passt am besten, aber kein einzelnes Merkmal sticht heraus.",
  ],
  "because.similar": [
    "{count} of the {total} most similar cases {count:was|were} answered with {label}.",
    "{count} der {total} ähnlichsten Fälle {count:wurde|wurden} mit {label} beantwortet.",
  ],
  "fact.code": ["had the code {value} at {place}", "hatte den Code {value} an {place}"],
  "fact.length": ["lasted {time}", "dauerte {time}"],
  "fact.halt": ["had {place} standing for {time}", "kam mit {time} Stillstand von {place}"],
  "fact.time": ["began at {value}", "begann um {value} Uhr"],
  "fact.weekday": ["came on a {day}", "kam an einem {day}"],
  "fact.date": ["came on about the same day", "kam etwa am selben Tag"],
  "fact.gap": ["began {time} after the stop before", "begann {time} nach dem vorigen"],
  "fact.product": ["came while making {value}", "kam beim Produkt {value}"],
  "fact.changeover": ["came with a change to {value}", "kam beim Wechsel auf {value}"],
  "fact.speed": ["came with {place} at {share} of its speed", "kam bei {share} Leistung von {place}"],
  "fact.order": ["halted the machines in the same way", "hielt die Maschinen auf dieselbe Weise an"],
  "fact.traced": ["was traced to {place}", "ließ sich zu {place} zurückverfolgen"],

  // Why it asks.
  "why.warm-up": [
    "It asks because it has had few answers so far.",
    "Es fragt, weil es erst wenige Antworten hat.",
  ],
  "why.long-stop": ["It asks because the stop was long.", "Es fragt, weil der Stopp lang war."],
  "why.new-code": [
    "It asks because code {code} of {place} has no name yet: tap that row to name it.",
    "Es fragt, weil der Code {code} von {place} noch keinen Namen hat: Tippen Sie dazu auf diese Zeile.",
  ],
  "why.new-place": [
    "It asks because it knows no reason for {place} yet: tap that row to name one.",
    "Es fragt, weil es für {place} noch keinen Grund kennt: Tippen Sie dazu auf diese Zeile.",
  ],
  "why.unsure": ["It asks because it could also be {other}.", "Es fragt, weil es auch {other} sein könnte."],
  "why.spot-check": [
    "This is a spot check, to measure how right it is.",
    "Dies ist eine Stichprobe, um seine Trefferquote zu messen.",
  ],
  "why.shift": [
    "It chose this stop at the end of the shift.",
    "Es hat diesen Stopp am Ende der Schicht ausgewählt.",
  ],

  // The picture.
  "state.productive": ["Running", "Läuft"],
  "state.failure": ["Failure", "Fehler"],
  "state.lack": ["Lack", "Mangel"],
  "state.tailback": ["Tailback", "Rückstau"],
  "state.planned": ["Planned", "Geplant"],
  "state.other": ["Other", "Sonstiges"],
  "state.unknown": ["Unknown", "Unbekannt"],
  "picture.ordered": ["Line order ↓", "Reihenfolge ↓"],
  "picture.guessed": ["Guessed order ↓", "Vermutete Reihenfolge ↓"],
  "picture.stop": ["stop", "Stopp"],
  "picture.atStop": ["At the stop", "Beim Stopp"],
  "picture.over": ["over {time}", "über {time}"],
  "picture.lead": ["lead", "Leitmaschine"],
  "picture.twin": ["twin", "parallel"],
  "picture.silent": ["reports nothing", "meldet nichts"],

  // A row of features.
  "values.standsOut": ["Stands out", "Auffällig"],
  "values.value": ["Value", "Wert"],
  "values.usual": ["Usual", "Üblich"],
  "values.high": ["▲ high, {size} σ", "▲ hoch, {size} σ"],
  "values.low": ["▼ low, {size} σ", "▼ niedrig, {size} σ"],
  "values.deviations": ["In standard deviations", "In Standardabweichungen"],
  "values.all": ["All values ({count})", "Alle Werte ({count})"],
  "values.missing": ["missing", "fehlt"],
  "values.true": ["true", "wahr"],
  "values.false": ["false", "falsch"],

  // The overview.
  interval: ["{low} to {high}", "{low} bis {high}"],
  tooFew: ["too few to tell", "zu wenige für eine Aussage"],
  answerCount: ["{count} {count:answer|answers}", "{count} {count:Antwort|Antworten}"],
  "overview.asOf": ["Figures as of {time}.", "Stand der Zahlen: {time}."],
  "overview.stale": [
    "Not up to date: the service (“stream-al run”) seems to have stopped. These figures are from {time}.",
    "Nicht aktuell: Der Dienst („stream-al run“) läuft wohl nicht. Stand dieser Zahlen: {time}.",
  ],
  "accuracy.title": [
    "How often the model agrees with people",
    "Wie oft das Modell mit den Menschen übereinstimmt",
  ],
  "accuracy.none": [
    "There is no estimate yet. It needs answers under {tab}; corrections of other cases do not count.",
    "Noch gibt es keine Schätzung. Sie braucht Antworten unter {tab}; Korrekturen anderer Fälle zählen nicht.",
  ],
  "accuracy.onlyMarked": [
    "There is no estimate yet, as people tend to agree with a suggestion that they see. It needs answers under {tab} with the suggestion hidden.",
    "Noch gibt es keine Schätzung, denn einem sichtbaren Vorschlag stimmt man leicht zu. Sie braucht Antworten unter {tab} bei verborgenem Vorschlag.",
  ],
  "accuracy.tooFew": [
    "Too few answers to tell: {count} so far. A figure needs more answers under {tab}.",
    "Zu wenige Antworten für eine Aussage: bisher {count}. Eine Zahl braucht mehr Antworten unter {tab}.",
  ],
  "accuracy.tooWide": [
    "No figure yet: after {count} answers, it could be anywhere from {interval}. Only recent answers count, and those of the warm-up say little about later cases. The range narrows as new {tab} come and are answered.",
    "Noch keine Zahl: Nach {count} Antworten ist alles von {interval} möglich. Es zählen nur neuere Antworten, und die der Anlaufphase sagen wenig über spätere Fälle. Die Spanne wird enger, wenn neue {tab} kommen und beantwortet werden.",
  ],
  "accuracy.stops": [
    "{figure} of recent stops got the place and reason from the model that a person would give.",
    "{figure} der letzten Stopps bekamen vom Modell den Ort und Grund, die auch ein Mensch nennen würde.",
  ],
  "accuracy.cases": [
    "{figure} of recent cases got the answer from the model that a person would give.",
    "{figure} der letzten Fälle bekamen vom Modell die Antwort, die auch ein Mensch geben würde.",
  ],
  "accuracy.interval": [
    "This is an estimate, with a 90% interval of {interval}.",
    "Das ist eine Schätzung, mit einem 90-%-Intervall von {interval}.",
  ],
  "accuracy.method": [
    "“Recent” is the time of about the last 80 questions. The figure compares the model’s own guesses with people’s answers. It measures agreement with people, so it cannot see mistakes that both make.",
    "„Die letzten“ meint die Zeit der etwa 80 letzten Fragen. Die Zahl vergleicht die Vermutungen des Modells mit den Antworten. Sie misst die Übereinstimmung mit Menschen und sieht keine Fehler, die beide machen.",
  ],
  "accuracy.marked": [
    "{count} {count:answer was|answers were} given with the model’s suggestion in view, and cannot raise the figure.",
    "{count} {count:Antwort wurde|Antworten wurden} bei sichtbarem Vorschlag des Modells gegeben und {count:kann|können} die Zahl nicht erhöhen.",
  ],
  "accuracy.overall": ["Since the start: {figure} ({interval}).", "Seit Beginn: {figure} ({interval})."],
  "accuracy.chart": ["Estimated accuracy over time", "Geschätzte Trefferquote im Verlauf"],
  "accuracy.case": ["case {count}", "Fall {count}"],
  "gain.title": ["What the answers have bought", "Was die Antworten gebracht haben"],
  "gain.place": ["Right place", "Richtiger Ort"],
  "gain.cause": ["Right place and reason", "Richtiger Ort und Grund"],
  "gain.without": ["With no answers", "Ohne Antworten"],
  "gain.with": ["With {count} {count:answer|answers}", "Mit {count} {count:Antwort|Antworten}"],
  "gain.method": [
    "Share of recent stops, estimated from the same answers, with 90% intervals.",
    "Anteil der letzten Stopps, aus denselben Antworten geschätzt, mit 90-%-Intervallen.",
  ],
  "budget.title": ["How much the model asks", "Wie viel das Modell fragt"],
  "budget.rate": [
    "Budget {name}: at most {count} questions in {time}",
    "Budget {name}: höchstens {count} Fragen in {time}",
  ],
  "budget.share": [
    "Budget: {share} of the cases, plus the warm-up",
    "Budget: {share} der Fälle, dazu die Anlaufphase",
  ],
  "budget.ofRate": [
    "Of the questions allowed in the latest such span. At 100%, it asks nothing for a while.",
    "Von den Fragen, die in der letzten solchen Spanne erlaubt waren. Bei 100 % fragt es eine Weile nichts.",
  ],
  "budget.ofShare": [
    "Of the questions allowed so far. Near 100% is normal: each new case allows a little more. The warm-up asks about each of the first cases, 10 by default.",
    "Von den bisher erlaubten Fragen. Nahe 100 % ist normal: Jeder neue Fall erlaubt etwas mehr. In der Anlaufphase fragt es zu jedem der ersten Fälle, normalerweise zu 10.",
  ],
  "budget.used": ["{share} used", "{share} verbraucht"],
  "count.cases": ["Cases", "Fälle"],
  "count.requests": ["Questions", "Fragen"],
  "count.labels": ["Answers", "Antworten"],
  "count.open_requests": ["Still open", "Noch offen"],
  "budget.frozen": [
    "Frozen: the model neither asks nor learns.",
    "Eingefroren: Das Modell fragt und lernt nicht.",
  ],
  "budget.drift": ["The line seems to have changed.", "Die Linie scheint sich verändert zu haben."],
  "budget.saturated": [
    "More answers no longer help: the budget could be lowered.",
    "Weitere Antworten helfen nicht mehr: Das Budget kann sinken.",
  ],
  "budget.starved": [
    "The budget {name} leaves nearly all cases unasked. Raise it to learn faster.",
    "Mit dem Budget {name} bleiben fast alle Fälle ungefragt. Erhöhen Sie es, um schneller zu lernen.",
  ],
  "doubts.title": ["Answers that the model doubts", "Antworten, die das Modell bezweifelt"],
  "doubts.none": ["None so far.", "Bisher keine."],
  "doubts.row": [
    "Answered {label}, but the other answers point to {other} ({share})",
    "Antwort {label}, aber die anderen Antworten sprechen für {other} ({share})",
  ],
  "doubts.look": ["Look again", "Ansehen"],
  "refusals.title": [
    "Answers that the service did not accept",
    "Antworten, die der Dienst nicht angenommen hat",
  ],
  "causes.title": ["Causes", "Ursachen"],
  "causes.span": [
    "{count} {count:case|cases} from {start} to {end}, {answered} of them answered by an operator.",
    "{count} {count:Fall|Fälle} von {start} bis {end}, davon {answered} von Menschen beantwortet.",
  ],
  "causes.none": [
    "There are no cases yet. The first one appears here by itself.",
    "Noch gibt es keine Fälle. Der erste erscheint hier von selbst.",
  ],
  "causes.cases": ["By count", "Nach Anzahl"],
  "causes.minutes": ["By minutes lost", "Nach verlorenen Minuten"],
  "causes.cumulative": ["Cumulative", "Summiert"],
  "causes.noVerdict": ["(not explained yet)", "(noch nicht erklärt)"],
  "causes.more": ["({count} more)", "({count} weitere)"],
  "causes.report": ["Other dates, and files", "Andere Zeiträume und Dateien"],
};
