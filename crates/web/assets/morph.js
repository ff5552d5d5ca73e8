// Changing elements in place, so that focus, selection, scrolling and unfolded calls stay as the reader left them.

// These belong to the browser's side, and the server knows nothing of them.
const OWN_ATTRIBUTES = ['open', 'style', 'aria-busy', 'aria-invalid'];

// A node only ever becomes one with the same key, so a control never turns into another.
// It reads attributes, since a form's fields hide its properties of the same name.
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const read = (name) => node.getAttribute(name);
  return `${node.nodeName} ${read('id') ?? read('name') ?? read('href') ?? read('data-href') ?? node.classList[0]}`;
}

// One update. `isBehind` tells that it left something as it was, for the sake of what is in use.
class Morph {
  isBehind = false;

  constructor(isInUse) {
    this.isInUse = isInUse;
  }

  children(target, source) {
    const olds = Map.groupBy([...target.childNodes].filter((node) => !node.matches?.('.problem')).reverse(), keyOf);
    const pairs = [...source.childNodes].map((fresh) => [olds.get(keyOf(fresh))?.pop(), fresh]);
    for (const unwanted of [...olds.values()].flat()) this.drop(unwanted);
    const ahead = new Set(pairs.map(([old]) => old));
    let place = target.firstChild;
    for (const [old, fresh] of pairs) {
      while (place && !ahead.has(place)) place = place.nextSibling;
      // Moving a node takes its focus and selection, so the others go round one that is in use.
      const stays = old && (old === place || this.isInUse(old));
      if (!stays) target.insertBefore(old ?? fresh, place);
      else if (old === place || place?.compareDocumentPosition(old) & Node.DOCUMENT_POSITION_FOLLOWING) place = old;
      ahead.delete(old);
      if (old) this.node(old, fresh);
    }
  }

  drop(node) {
    if (!this.isInUse(node)) return node.remove();
    node.setAttribute?.('data-gone', '');
    this.isBehind = true;
  }

  node(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) return this.text(old, fresh.data);
    if (old.hasAttribute('data-part')) return old.removeAttribute('data-gone');
    if (old.isEqualNode(fresh)) return;
    // Every bar of a timeline moves as time passes.
    if (pointed instanceof SVGElement && old.matches('.lanes') && this.isInUse(old)) {
      this.isBehind = true;
      return;
    }
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (OWN_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    if (old.nodeName !== 'TIME') this.children(old, fresh);
  }

  text(old, data) {
    if (old.data === data) return;
    if (data.startsWith(old.data)) old.appendData(data.slice(old.length));
    else if (this.isInUse(old)) this.isBehind = true;
    else old.data = data;
  }
}

