// The connection to the server, links, forms and keys.

const byId = (id) => document.getElementById(id);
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
  if (!answer.ok) throw new Error((await answer.json()).error);
  return answer;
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

// A browser allows six connections to a server, so a hidden tab gives up its own.
async function connect(arrive) {
  connection?.abort();
  const { signal } = (connection = new AbortController());
  while (!signal.aborted && !document.hidden) {
    try {
      let isFirst = true;
      for await (const changed of messages(location.pathname + location.search, signal)) {
        if (isFirst) parts.clear();
        show(changed);
        arrive?.();
        [isFirst, arrive, byId('offline').hidden] = [false, null, true];
      }
    } catch (error) {
      if (!signal.aborted) console.debug(error);
    }
    if (signal.aborted) return;
    byId('offline').hidden = !byId('locked').hidden;
    await sleep(1000);
  }
}

function showEvent() {
  const seq = Number(new URL(location).searchParams.get('at') ?? NaN);
  const entry = all('.transcript > [id^=event-]').find((entry) => Number(entry.id.slice(6)) >= seq);
  if (entry) entry.parentNode.scrollTop = entry.offsetTop - 8;
  entry?.animate({ background: ['var(--accent-soft)', 'transparent'] }, 1500);
}

function go(url, stay) {
  const isOtherPage = new URL(url, location).pathname !== location.pathname;
  history.pushState(null, '', url);
  connect(() => {
    if (isOtherPage) {
      scrollTo(0, 0);
      all('#main, .overview').forEach((box) => (box.scrollTop = 0));
      (document.querySelector('[autofocus]') ?? byId('main')).focus({ preventScroll: true });
    } else if (!stay) {
      byId('pane')?.scrollIntoView({ block: 'nearest' });
    }
    showEvent();
  });
}

function bodyOf(form) {
  const body = {};
  for (const field of form.querySelectorAll('[name]')) {
    let value = field.type === 'checkbox' ? field.checked : field.value.trim();
    if (!value) continue;
    if (field.type === 'number') value = Number(value);
    if ('lines' in field.dataset) value = value.split('\n').map((line) => line.trim()).filter(Boolean);
    const [outer, inner] = field.name.split('.');
    body[outer] = inner ? { ...body[outer], [inner]: value } : value;
  }
  return JSON.stringify(body);
}

const sending = new WeakSet();

async function submit(form) {
  const { post, delete: doomed, confirm: warning } = form.dataset;
  if (sending.has(form) || (warning && !confirm(warning))) return;
  sending.add(form);
  [form.ariaBusy, byId('refusal').hidden] = [true, true];
  try {
    const headers = { 'content-type': 'application/json' };
    const answer = await request(post ?? doomed, { method: post ? 'POST' : 'DELETE', headers, body: bodyOf(form) });
    const outcome = await answer.json();
    form.reset();
    all(':popover-open').forEach((popover) => popover.hidePopover());
    if ('givesParts' in form.dataset) show(outcome);
    if ('opensTask' in form.dataset) go(`/tasks/${outcome.id}`);
    if (doomed) go('/');
  } catch (error) {
    Object.assign(byId('refusal'), { textContent: error.message, hidden: false });
  }
  form.ariaBusy = null;
  sending.delete(form);
}

function switchTheme() {
  const isDark = (localStorage.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches && 'dark')) === 'dark';
  document.documentElement.dataset.theme = localStorage.theme = isDark ? 'light' : 'dark';
}

function moveRow(step) {
  const rows = all('[data-row][href]');
  const here = rows.includes(document.activeElement) ? document.activeElement : rows.find((row) => row.ariaCurrent);
  const row = rows[rows.indexOf(here) + step];
  row?.focus();
  if (row?.matches('.lane')) go(row.href, true);
}

addEventListener('click', (event) => {
  byId('refusal').hidden = true;
  if (event.target.closest('#theme')) switchTheme();
  const link = event.target.closest('a[href^="/"], [data-href]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.dataset.href ?? link.href, 'stay' in link.dataset);
});

addEventListener('submit', (event) => {
  event.preventDefault();
  submit(event.target);
});

addEventListener('input', ({ target }) => {
  if (target.id !== 'search') return;
  history.replaceState(null, '', `?${new URLSearchParams({ search: target.value })}`);
  connect();
});

addEventListener('keydown', (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if (target.matches('input, textarea')) {
    if (key === 'Enter' && (ctrlKey || metaKey)) target.form?.requestSubmit();
    if (key === 'Escape') target.blur();
    return;
  }
  if (ctrlKey || metaKey || altKey) return;
  if (key === 'j' || key === 'k') return moveRow(key === 'j' ? 1 : -1);
  const control = all('[data-key]').find((control) => control.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
});

addEventListener('popstate', () => connect(showEvent));
document.addEventListener('visibilitychange', () => connect());
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
setInterval(showTimes, 1000);
connect(showEvent);
