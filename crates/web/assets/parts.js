// Putting the server's parts into the document. Elements are changed in place, so that focus, selection, scrolling,
// typed text and unfolded calls all stay as the reader left them.

const parts = new Map();
const all = (selector) => [...document.querySelectorAll(selector)];

function morphChildren(target, source) {
  const keyed = new Map([...target.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wanted = new Set([...source.children].map((child) => child.id));
  for (const [id, child] of keyed) if (!wanted.has(id)) child.remove();
  let place = target.firstChild;
  for (const fresh of [...source.childNodes]) {
    const old = fresh.id ? keyed.get(fresh.id) : !place?.id && place;
    if (old?.nodeName !== fresh.nodeName) {
      target.insertBefore(fresh, place);
      continue;
    }
    // What stands before a kept element is dropped, since moving the element would take its focus away.
    while (place && place !== old && !place.id) {
      const stale = place;
      place = place.nextSibling;
      stale.remove();
    }
    if (old === place) place = place.nextSibling;
    else target.insertBefore(old, place);
    morph(old, fresh);
  }
  while (place) {
    const stale = place;
    place = place.nextSibling;
    stale.remove();
  }
}

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if ('part' in old.dataset || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === 'open' || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

const shown = new WeakMap();

function fill(element) {
  const html = parts.get(element.id) ?? '';
  if (shown.get(element) !== html) {
    const template = Object.assign(document.createElement('template'), { innerHTML: html });
    morphChildren(element, template.content);
    shown.set(element, html);
  }
  for (const inner of element.querySelectorAll('[data-part]')) if (element.contains(inner)) fill(inner);
}

function show(changed) {
  const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  const scrolledBack = all('.scroll').filter((box) => !isAtEnd(box));
  for (const [id, html] of Object.entries(changed)) parts.set(id, html);
  all('#nav, #main').forEach(fill);
  showTimes();
  for (const box of all('[data-follow]')) if (!scrolledBack.includes(box)) box.scrollTop = box.scrollHeight;
  const waiting = document.querySelector('#waiting')?.textContent;
  const heading = document.querySelector('h1')?.textContent ?? 'Not found';
  document.title = `${waiting ? `(${waiting}) ` : ''}${heading} · Baton`;
}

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
    if (time.textContent !== text) time.textContent = text;
  }
}

