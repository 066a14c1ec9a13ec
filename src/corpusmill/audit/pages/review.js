const documents = JSON.parse(document.getElementById("documents").textContent);
const card = document.getElementById("card"), steps = document.getElementById("steps");
let current = Math.max(documents.findIndex((each) => !each.verdict), 0);
let saving = Promise.resolve(), unsaved = 0;

documents.forEach((_, k) => {
  const step = steps.appendChild(document.createElement("button"));
  step.title = k + 1;
  step.tabIndex = -1;
  step.addEventListener("click", () => go(k));
});

function show() {
  const { id, url, text, kept, stratum, verdict } = documents[current];
  const done = documents.filter((each) => each.verdict).length;
  fill(document, { place: current + 1, done, name: url || id, stratum });
  // Writing the same text again would undo the reader's scrolling and selection.
  if (card.querySelector(".text").textContent !== text) fill(card, { text });
  // Its fate would sway the reader, so it shows only once there is a label.
  card.dataset.fate = verdict ? (kept ? "kept" : "removed") : "";
  card.dataset.verdict = verdict || "";
  document.getElementById("finished").hidden = done < documents.length || unsaved > 0;
  documents.forEach((each, k) => (steps.children[k].className = `${each.verdict || ""} ${k === current ? "here" : ""}`));
}

function go(place) {
  current = Math.min(Math.max(place, 0), documents.length - 1);
  show();
  card.querySelector(".text").scrollTop = 0;
}

// Requests go one at a time, so that the last key pressed is the label that stays.
function label(verdict) {
  const place = current, before = documents[place].verdict;
  documents[place].verdict = verdict;
  unsaved += 1;
  go(verdict ? place + 1 : place);
  saving = saving.then(async () => {
    const body = JSON.stringify({ document: place, verdict });
    const answer = await fetch(location.pathname, { method: "POST", body, keepalive: true }).catch(() => null);
    document.getElementById("unsaved").hidden = Boolean(answer?.ok);
    unsaved -= 1;
    if (answer?.ok) {
      document.getElementById("figures").innerHTML = await answer.text();
      show();
    } else {
      documents[place].verdict = before;
      go(place);
    }
  });
}

const actions = {
  good: () => label("good"),
  bad: () => label("bad"),
  clear: () => label(null),
  previous: () => go(current - 1),
  next: () => go(current + 1),
};
for (const [name, action] of Object.entries(actions)) document.getElementById(name).addEventListener("click", action);

// By place on the keyboard, not by letter, so that the keys work while it types Hangul.
const keys = { KeyG: "good", KeyB: "bad", KeyU: "clear", ArrowLeft: "previous", ArrowRight: "next" };
addEventListener("keydown", (event) => {
  if (!(event.code in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat || event.code.startsWith("Arrow")) actions[keys[event.code]]();
});
show();
card.querySelector(".text").focus();
