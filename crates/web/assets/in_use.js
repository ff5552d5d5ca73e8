// What the person is typing in, pointing at or has selected. An update never moves, clears or replaces any of it.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

const CONTROLS = 'a[href], button, summary, label, input, textarea, [data-href]';
// Time for the pointer to cross from one control to the next.
const AIM_MS = 600;

let pointed = null;
let leaving = null;
// A field whose text has just been sent is done with, though it still has the focus.
let justSent = null;

function pointAt(control) {
  clearTimeout(leaving);
  [pointed, leaving] = [control, null];
}

function leavePointed() {
  if (!pointed) return;
  leaving ??= setTimeout(() => {
    pointAt(null);
    refresh();
  }, AIM_MS);
}

function typingIn() {
  const field = document.activeElement;
  return field?.matches('input, textarea') && field !== justSent ? field : null;
}

const attended = () => [pointed, typingIn(), document.querySelector('[data-row]:focus-visible')];

function selected() {
  const selection = getSelection();
  return selection.isCollapsed ? null : selection.getRangeAt(0);
}

// Gives a test of whether a node is in use, or holds something that is.
function findInUse() {
  const holders = new Set();
  for (const element of [...attended(), ...fields().filter(hasDraft)]) {
    for (let node = element; node; node = node.parentNode) holders.add(node);
  }
  const range = selected();
  return (node) => holders.has(node) || !!range?.intersectsNode(node);
}

// Only real movement counts. What scrolls under a resting pointer was not aimed at.
for (const type of ['pointermove', 'pointerdown']) {
  addEventListener(type, ({ target }) => {
    const control = target.closest?.(CONTROLS);
    if (control) pointAt(control);
    else leavePointed();
  });
}
addEventListener('pointerout', ({ relatedTarget }) => relatedTarget || leavePointed());
addEventListener('wheel', () => pointAt(null), { passive: true });
addEventListener('keydown', leavePointed);
addEventListener('focusin', () => (justSent = null));

