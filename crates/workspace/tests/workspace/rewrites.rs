//! `write` on an existing file loses nothing that the model did not mean to drop.

use std::fs;

use serde_json::{Value, json};

use crate::rig::Rig;

fn write(content: &str) -> Value {
    json!({"path": "f", "content": content})
}

fn page(offset: usize, limit: usize) -> Value {
    json!({"path": "f", "offset": offset, "limit": limit})
}

#[test]
fn pages_count_as_the_whole_once_they_cover_it() {
    let mut rig = Rig::new("seq 30 > f");
    rig.ok("read", page(21, 10));
    rig.refused("write", write("x"), "only part of it, and would lose the rest, from offset=1.");
    rig.ok("read", page(1, 10));
    rig.refused("write", write("x"), "offset=11.");
    rig.ok("read", page(11, 10));
    rig.ok("read", page(2, 1));
    rig.ok("write", write("x\ny\n"));
    rig.ok("read", page(1, 1));
    rig.ok("write", write("x\nz\n"));
}

#[test]
fn pages_of_different_versions_do_not_add_up() {
    let mut rig = Rig::new("seq 30 > f");
    rig.ok("read", page(1, 15));
    rig.sh("seq 101 130 > f");
    rig.ok("read", page(16, 15));
    rig.refused("write", write("x"), "offset=1.");
    fs::write(rig.work.join("f"), "x".repeat(60_000)).unwrap();
    rig.ok("read", json!({"path": "f"}));
    rig.refused("write", write("x"), "only part");
    rig.sh("rm f");
    rig.ok("write", write("x"));
}

#[test]
fn an_edit_moves_the_unread_lines_and_reads_none() {
    let mut rig = Rig::new("seq 101 130 > f");
    rig.ok("read", page(1, 10));
    rig.ok("edit", json!({"path": "f", "old": "102\n", "new": "a\nb\nc\n"}));
    rig.refused("write", write("x"), "offset=13.");
    assert!(rig.ok("read", page(13, 99)).starts_with("111\n"));
    rig.ok("write", write("x"));
}

#[test]
fn a_version_stored_by_format_1_counts_as_read_whole() {
    let mut rig = Rig::new("seq 30 > f");
    let saw = rig.tool("read", page(1, 1)).saw.unwrap();
    let stored = serde_json::from_value(json!({"path": saw.path, "version": saw.version})).unwrap();
    std::sync::Arc::make_mut(&mut rig.context.seen).add(&stored);
    rig.ok("write", write("x"));
}

#[test]
fn a_comment_cannot_stand_for_the_rest() {
    let mut rig = Rig::new("");
    let placeholders = [
        "// ... rest unchanged",
        "# ... existing code ...",
        "    # Rest of the file remains the same",
        "/* rest of the code */",
        "{/* …other props */}",
        "<!-- Existing content unchanged -->",
        "// (other helper methods unchanged)",
        "# The rest of the Parser class stays the same.",
        "fn two() { /* unchanged */ }",
        "// imports omitted for brevity",
        "[rest of the document unchanged]",
        "... (same as before)",
        "-- keep existing code here",
    ];
    for line in placeholders {
        fs::write(rig.work.join("f"), "one\ntwo\nthree\n").unwrap();
        rig.refused("write", write(&format!("ONE\n{line}\n")), line.trim());
    }
    assert_eq!(rig.sh("cat f"), "one\ntwo\nthree\n");
}

#[test]
fn honest_comments_are_written() {
    let mut rig = Rig::new("printf 'a\\n// ... rest unchanged\\n' > f; echo a > g");
    rig.ok("write", write("b\n// ... rest unchanged\n"));
    rig.ok("write", json!({"path": "new", "content": "# ... existing code ...\n"}));
    rig.ok("write", json!({"path": "g", "content": "a\n# ... existing code ...\n"}));
    let honest = [
        "# The rest of the string is returned unchanged",
        "// Wait for the other thread...",
        "# Existing tests",
        "# Imports go here",
        "## Unchanged",
        "...rest,",
        "[first, ...rest]",
        "    ...",
        "print('# ... rest unchanged')",
        "// Leave the original file unchanged if this fails",
    ];
    for line in honest {
        rig.ok("write", write(&format!("{line}\n")));
    }
}

#[test]
fn bytes_that_read_cannot_show_are_not_overwritten() {
    let mut rig = Rig::new("");
    for bytes in [&b"// caf\xe9\n"[..], b"a\0b", b"\xff\xfe\x00\xd8a\x00"] {
        fs::write(rig.work.join("f"), bytes).unwrap();
        rig.ok("read", json!({"path": "f"}));
        rig.refused("write", write("// caf\u{fffd}\n"), "cannot show");
        assert_eq!(fs::read(rig.work.join("f")).unwrap(), bytes);
    }
}

#[test]
fn a_rewrite_keeps_the_bom_and_the_line_ends() {
    let mut rig = Rig::new("");
    let cases: [(&[u8], &str, &[u8]); 7] = [
        (b"\xef\xbb\xbfa\r\n", "b\nc\n", b"\xef\xbb\xbfb\r\nc\r\n"),
        (b"\xef\xbb\xbfa\n", "\u{feff}b\n", b"\xef\xbb\xbfb\n"),
        (b"a\r\nb\r\nc\n", "d\r\ne\n", b"d\r\ne\r\n"),
        (b"a\r\nb\nc\n", "d\n", b"d\n"),
        (b"a\n", "b\r\n", b"b\r\n"),
        (b"\xff\xfea\0\r\0\n\0", "b\n", b"\xff\xfeb\0\r\0\n\0"),
        ("\u{fffd}".as_bytes(), "\u{fffd}!", "\u{fffd}!".as_bytes()),
    ];
    for (before, content, after) in cases {
        fs::write(rig.work.join("f"), before).unwrap();
        rig.ok("read", json!({"path": "f"}));
        rig.ok("write", write(content));
        assert_eq!(fs::read(rig.work.join("f")).unwrap(), after, "{content:?}");
    }
}
