// The connection to the server, links and keys.

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

// Local storage belongs to this port alone, which a cookie would not.
const address = new URL(location);
if (address.searchParams.has('token')) sessionStorage.offered = address.searchParams.get('token');
address.searchParams.delete('token');
history.replaceState(null, '', address);

// The token that the server proves it knows, if this browser has it.
async function provenToken() {
  const challenge = crypto.randomUUID();
  const answer = await fetch(`/proof/${challenge}`);
  const proof = await answer.text();
  const bytes = (text) => new TextEncoder().encode(text);
  for (const token of [sessionStorage.offered, localStorage.token].filter(Boolean)) {
    const key = await crypto.subtle.importKey('raw', bytes(token), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
    const signed = new Uint8Array(await crypto.subtle.sign('HMAC', key, bytes(`${location.port || 80} ${challenge}`)));
    if (proof === [...signed].map((byte) => byte.toString(16).padStart(2, '0')).join('')) {
      byId('locked').hidden = true;
      return (localStorage.token = token);
    }
  }
  byId('locked').hidden = false;
  throw new Error('The server does not know this browser’s token.');
}

async function request(url, { headers, ...options }) {
  const authorization = `Bearer ${await provenToken()}`;
  const answer = await fetch(url, { ...options, headers: { ...headers, authorization } });
  if (answer.ok) return answer;
  const { error, field } = await answer.json();
  throw Object.assign(new Error(error), { field });
}

async function* messages(url, signal) {
  const answer = await request(url, { signal, headers: { accept: 'text/event-stream' } });
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = '';
  for (let read; !(read = await reader.read()).done; ) {
    const lines = read.value.split('\n');
    lines[0] = pending + lines[0];
    pending = lines.pop();
    for (const line of lines) if (line.startsWith('data:')) yield JSON.parse(line.slice(5));
  }
}

let connection;
// What to do once the page that was asked for has come.
let arrive;

// A browser allows six connections to a server, so a hidden tab gives up its own.
async function connect() {
  connection?.abort();
  const { signal } = (connection = new AbortController());
  while (!signal.aborted && !document.hidden) {
    try {
      for await (const changed of messages(location.pathname + location.search, signal)) {
        if (signal.aborted) return;
        byId('offline').hidden = true;
        if (!arrive) {
          update(changed);
          continue;
        }
        show(changed, true);
        arrive();
        arrive = null;
      }
    } catch (error) {
      if (!signal.aborted) console.debug(error);
    }
    if (signal.aborted) return;
    byId('offline').hidden = !byId('locked').hidden;
    await sleep(1000);
  }
}

function update(changed) {
  const address = !arrive && addressForReader();
  if (!address) return show(changed);
  // The whole page comes again from there, and until then the box is left alone.
  for (const { dataset } of all('.scroll')) for (const name of ['pin', 'unpin']) delete dataset[name];
  history.replaceState(null, '', address);
  connect();
}

function showEvent() {
  const seq = Number(new URL(location).searchParams.get('at') ?? NaN);
  const entry = all('.transcript > [id^=event-]').find((entry) => Number(entry.id.slice(6)) >= seq);
  if (entry) entry.parentNode.scrollTop = entry.offsetTop - 8;
  entry?.animate({ background: ['var(--accent-soft)', 'transparent'] }, 1500);
}

function load(then) {
  arrive = () => {
    pointAt(null);
    const [box, search] = [byId('search'), new URL(location).searchParams.get('search') ?? ''];
    if (box && box.value !== search) box.value = search;
    then?.();
    showEvent();
  };
  connect();
}

function go(url, stay) {
  const isOtherPage = new URL(url, location).pathname !== location.pathname;
  history.pushState(null, '', url);
  load(() => {
    if (isOtherPage) {
      for (const box of all('html, #main, .overview')) box.scrollTop = 0;
      (document.querySelector('[autofocus]') ?? byId('main')).focus({ preventScroll: true });
    } else if (!stay) {
      for (const box of all('.scroll:not([data-pin])')) box.scrollTop = 0;
      byId('pane')?.scrollIntoView({ block: 'nearest' });
    }
  });
}

function switchTheme() {
  const isDark = (localStorage.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches && 'dark')) === 'dark';
  root.dataset.theme = localStorage.theme = isDark ? 'light' : 'dark';
}

const rowOf = (element) => element.closest('.need')?.querySelector('[data-row]');

function moveRow(step) {
  const rows = all('[data-row][href]');
  const focused = rowOf(document.activeElement) ?? document.activeElement;
  const here = rows.includes(focused) ? focused : rows.find((row) => row.ariaCurrent);
  const row = rows[rows.indexOf(here) + step];
  row?.focus();
  if (row?.matches('.lane')) go(row.href, true);
}

// The field of the selected card or dialog, or else the first.
function focusField() {
  const here = document.activeElement;
  const scope = here.closest('.need') ?? (here.closest('.lane, #pane') && byId('pane'));
  const isInScope = (field) => (scope ?? byId('main')).contains(field) && field.closest('.need, #pane');
  fields().find((field) => isInScope(field) && field.checkVisibility())?.focus();
}

addEventListener('click', (event) => {
  byId('refusal').hidden = true;
  // By the second click of a double one, something else may stand under the pointer.
  if (event.detail > 1 && event.target.closest('form button')) event.preventDefault();
  if (event.target.closest('#theme')) switchTheme();
  const link = event.target.closest('a[href^="/"], [data-href]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.dataset.href ?? link.href, 'stay' in link.dataset);
});

addEventListener('input', ({ target }) => {
  if (target.id !== 'search') return;
  history.replaceState(null, '', `?${new URLSearchParams({ search: target.value })}`);
  load();
});

addEventListener('keydown', (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if (target.matches('input, textarea')) {
    if (key === 'Enter' && (ctrlKey || metaKey)) target.form?.requestSubmit();
    if (key === 'Escape') (rowOf(target) ?? byId('main')).focus({ preventScroll: true });
    return;
  }
  if (ctrlKey || metaKey || altKey) return;
  if (key === 'j' || key === 'k') return moveRow(key === 'j' ? 1 : -1);
  if (key === 'm') {
    event.preventDefault();
    return focusField();
  }
  const control = all('[data-key]').find((control) => control.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
});

addEventListener('popstate', () => load());
document.addEventListener('visibilitychange', () => connect());
if (localStorage.theme) root.dataset.theme = localStorage.theme;
setInterval(showTimes, 1000);
load();
