// Keeping things in their place on the screen while what is around them grows and shrinks.

const root = document.documentElement;
const topOf = (box) => (box === root ? 0 : box.getBoundingClientRect().top);
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 4;

function scrollerOf(element) {
  let box = element.parentElement;
  while (box !== root && getComputedStyle(box).overflowY !== 'auto') box = box.parentElement;
  return box;
}

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return element.isConnected && bottom > 0 && top < innerHeight;
}

// For each box that scrolls, one element in it that must not move, and how far down the box that is.
function findAnchors() {
  const anchors = new Map();
  const start = selected()?.startContainer;
  const candidates = [...attended(), start instanceof Element ? start : start?.parentElement];
  for (let element of candidates.filter((element) => element && isOnScreen(element))) {
    while (element !== root) {
      const box = scrollerOf(element);
      if (!anchors.has(box)) anchors.set(box, { element, depth: topOf(element) - topOf(box) });
      element = box;
    }
  }
  return anchors;
}

// The blank room that a box was given because it could not scroll far enough, and how far it was scrolled.
const lent = new Map();

function shift(box, distance) {
  if (!lent.has(box)) lent.set(box, { above: 0, below: 0, wasAtTop: box.scrollTop === 0 });
  const room = lent.get(box);
  const wanted = box.scrollTop - room.above + distance;
  room.above = Math.max(0, -wanted);
  box.style.setProperty('--above', `${room.above}px`);
  const missing = wanted - (box.scrollHeight - box.clientHeight);
  if (missing > 0) box.style.setProperty('--below', `${(room.below += missing + box.clientHeight)}px`);
  box.scrollTop = Math.max(0, wanted);
  room.scrolledTo = box.scrollTop;
}

function holdStill(anchors) {
  for (const [box, { wasAtTop, scrolledTo }] of lent) {
    if (anchors.has(box)) continue;
    // What came in above, such as a question, must not stay out of sight.
    if (wasAtTop && box.scrollTop === scrolledTo && !box.matches('.scroll')) box.scrollTop = 0;
    box.removeAttribute('style');
    lent.delete(box);
  }
  for (const [box, { element, depth }] of anchors) {
    const distance = element.checkVisibility() ? topOf(element) - topOf(box) - depth : 0;
    if (Math.abs(distance) >= 1) shift(box, distance);
  }
}

// A transcript or an output follows its end, and the oldest of it leaves. `data-pin` is the address at which it does
// neither, and `data-unpin` leads back.
const leftAt = new WeakMap();

function follow(anchors) {
  for (const box of all('[data-pin]')) {
    if (!anchors.has(box)) box.scrollTop = box.scrollHeight;
    leftAt.set(box, box.scrollTop);
  }
}

// The address that suits how the person is reading, if it is not the present one.
function addressForReader() {
  const box = document.querySelector('[data-pin], [data-unpin]');
  if (!box) return undefined;
  if (selected()?.intersectsNode(box)) return box.dataset.pin;
  if (isAtEnd(box)) return box.dataset.unpin;
  return box.scrollTop === leftAt.get(box) ? undefined : box.dataset.pin;
}

// Unfolding a call is a way of stopping to read.
addEventListener('click', ({ target }) => leftAt.delete(target.closest('summary')?.closest('[data-pin]')));

