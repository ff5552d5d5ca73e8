// The issues of a backlog, from typed text and from picked files.

// Files cannot go into the session's storage, so they are kept until the page is loaded again.
const picked = new Map();

function keepFiles(key, field) {
  const copy = new DataTransfer();
  for (const file of field.files) copy.items.add(file);
  picked.set(key, copy.files);
}

async function readIssue(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { '255,254': 'utf-16le', '254,255': 'utf-16be' }[bytes.slice(0, 2).join()] ?? 'utf-8';
  return { name: file.name, text: new TextDecoder(encoding, { fatal: true }).decode(bytes) };
}

function issuesOf(field) {
  const typed = field.value.split(/^[ \t]*-{3,}[ \t]*$/m).filter((text) => text.trim());
  if (!field.files) return typed.map((text) => ({ text }));
  const unreadable = ({ name }) => {
    const problem = new Error(`cannot read ${name}; save it as UTF-8 text, and pick it again`);
    throw Object.assign(problem, { field: field.name });
  };
  return [...field.files].map((file) => readIssue(file).catch(() => unreadable(file)));
}

