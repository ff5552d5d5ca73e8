// Putting the server's parts into the document.

const parts = new Map();
const shown = new WeakMap();
const narrow = matchMedia('(max-width: 760px)');
// Something was left as it was, and is to be brought up to date when the person lets go of it.
let isBehind = false;

function fill(element, isInUse) {
  const html = parts.get(element.id) ?? '';
  if (shown.get(element) !== html) {
    const morph = new Morph(isInUse);
    const { content } = Object.assign(document.createElement('template'), { innerHTML: html });
    if (narrow.matches) for (const fold of content.querySelectorAll('[data-folds-if-narrow]')) fold.open = false;
    morph.children(element, content);
    shown.set(element, morph.isBehind ? null : html);
    isBehind ||= morph.isBehind;
  }
  const isChild = (inner) => inner.parentNode?.closest('[data-part]') === element;
  for (const inner of element.querySelectorAll('[data-part]')) if (isChild(inner)) fill(inner, isInUse);
}

// What the person has asked for by going somewhere replaces everything.
function show(changed, isArrival = false) {
  const anchors = isArrival ? new Map() : findAnchors();
  const isInUse = isArrival ? () => false : findInUse();
  if (isArrival) parts.clear();
  for (const [id, html] of Object.entries(changed)) parts.set(id, html);
  isBehind = false;
  for (const element of all('#nav, #main')) fill(element, isInUse);
  showTimes();
  showDrafts();
  holdStill(anchors);
  follow(anchors);
  const waiting = document.querySelector('#waiting')?.textContent;
  const heading = document.querySelector('h1')?.textContent ?? 'Not found';
  document.title = `${waiting ? `(${waiting}) ` : ''}${heading} · Baton`;
}

function refresh() {
  const isTrailing = all('[data-pin]').some((box) => !isAtEnd(box));
  if (isBehind || lent.size || isTrailing) update({});
}

document.addEventListener('selectionchange', () => isBehind && refresh());
// By then the focus has arrived at its next place.
addEventListener('focusout', () => setTimeout(refresh));

const clock = new Intl.DateTimeFormat([], { timeStyle: 'medium' });

function distance(instant) {
  const seconds = Math.floor(Math.abs(Date.now() - instant) / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours >= 48) return `${Math.floor(hours / 24)}d`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m` : `${seconds}s`;
}

function showTimes() {
  for (const time of all('time')) {
    const instant = new Date(time.dateTime);
    const text = 'clock' in time.dataset ? clock.format(instant) : distance(instant);
    if (time.textContent !== text && !(time.firstChild && selected()?.intersectsNode(time))) time.textContent = text;
  }
}

