// Forms: keeping what is typed, sending it, and showing a refusal.

const FIELDS = 'textarea, input:not([type=hidden])';
const fields = (form) => (form ? [...form.querySelectorAll(FIELDS)] : all(`form :is(${FIELDS})`));
const property = (field) => (field.type === 'checkbox' ? 'checked' : 'value');
const hasDraft = (field) => field[property(field)] !== (field.type === 'checkbox' ? false : field.defaultValue);
const draftKey = (field) => `draft ${field.form.getAttribute('id')} ${field.name}`;

function saveDraft(field) {
  if (field.files) keepFiles(draftKey(field), field);
  else if (hasDraft(field)) sessionStorage[draftKey(field)] = field[property(field)];
  else delete sessionStorage[draftKey(field)];
}

function showDrafts() {
  for (const field of fields()) {
    const draft = sessionStorage[draftKey(field)];
    if (field.files && !field.value && picked.has(draftKey(field))) field.files = picked.get(draftKey(field));
    if (draft === undefined || String(field[property(field)]) === draft) continue;
    field[property(field)] = draft;
    unfold(field);
  }
}

// What will be sent, or is at fault, must be in sight.
const unfold = (field) => field.closest('details')?.setAttribute('open', '');

// What was typed while the text was on its way stays. The form may have left the page and come back meanwhile.
function clearSent(form, sent) {
  const present = byId(form.getAttribute('id'));
  for (const [field, text] of sent) {
    picked.delete(draftKey(field));
    const draft = sessionStorage[draftKey(field)] ?? '';
    const rest = form.matches('.compose') && draft.startsWith(text) ? draft.slice(text.length).trimStart() : draft;
    if (rest && draft !== text) sessionStorage[draftKey(field)] = rest;
    else delete sessionStorage[draftKey(field)];
  }
  present?.reset();
  showDrafts();
  if (present?.contains(typingIn()) && !hasDraft(typingIn())) justSent = typingIn();
}

async function bodyOf(form) {
  const body = {};
  for (const field of form.querySelectorAll('[name]:not([data-issues])')) {
    let value = field.type === 'checkbox' ? field.checked : field.value.trim();
    if (!value || ('onlyChanges' in form.dataset && !hasDraft(field))) continue;
    if ('amount' in field.dataset && Number.isFinite(Number(value))) value = Number(value);
    if ('json' in field.dataset) value = JSON.parse(value);
    if ('lines' in field.dataset) value = value.split('\n').map((line) => line.trim()).filter(Boolean);
    const [outer, inner] = field.name.split('.');
    body[outer] = inner ? { ...body[outer], [inner]: value } : value;
  }
  const issues = [...form.querySelectorAll('[data-issues]')].flatMap(issuesOf);
  if (issues.length) body.issues = await Promise.all(issues);
  return JSON.stringify(body);
}

function clearProblem(form) {
  form.querySelector('.problem')?.remove();
  form.querySelector('[aria-invalid]')?.removeAttribute('aria-invalid');
}

// Beside its field, or else at the end of its form. A bare button has no room for it.
function showProblem(form, { message, field: name }) {
  const textContent = message.replaceAll('`', '');
  const hasRoom = form.checkVisibility() && fields(form).length;
  if (!hasRoom) return Object.assign(byId('refusal'), { textContent, hidden: false });
  const problem = Object.assign(document.createElement('p'), { className: 'problem', role: 'alert', textContent });
  const field = fields(form).find((field) => field.name === name);
  if (!field) return form.append(problem);
  (field.closest('.fields, .actions') ?? field.closest('label') ?? form).append(problem);
  field.ariaInvalid = true;
  unfold(field);
  field.focus();
}

async function submit(form) {
  const { post, delete: doomed, confirm: warning } = form.dataset;
  if (form.ariaBusy || form.closest('[data-gone]') || (warning && !confirm(warning))) return;
  const page = location.pathname;
  const sent = fields(form).map((field) => [field, String(field[property(field)])]);
  [form.ariaBusy, byId('refusal').hidden] = [true, true];
  clearProblem(form);
  try {
    const headers = { 'content-type': 'application/json' };
    const body = await bodyOf(form);
    const answer = await request(post ?? doomed, { method: post ? 'POST' : 'DELETE', headers, body });
    const outcome = await answer.json();
    clearSent(form, sent);
    if (page === location.pathname) finish(form, outcome);
  } catch (error) {
    showProblem(form, error);
  }
  form.ariaBusy = null;
}

function finish(form, outcome) {
  if (form.closest('[popover]')) for (const popover of all(':popover-open')) popover.hidePopover();
  if ('opensTask' in form.dataset) go(`/tasks/${outcome.id}`);
  else if ('opensGroup' in form.dataset) go(`/groups/${outcome.id}`);
  else if ('delete' in form.dataset) go('/');
  else update('givesParts' in form.dataset ? outcome : {});
}

addEventListener('input', ({ target }) => {
  justSent = null;
  if (!target.form) return;
  saveDraft(target);
  if (target.ariaInvalid) clearProblem(target.form);
});

addEventListener('submit', (event) => {
  event.preventDefault();
  submit(event.target);
});

