use std::fs;
use std::io::Cursor;
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_transcript::{RESULT_BYTES, Secrets};
use baton_workspace::{ToolContext, run_tool, schema};
use serde_json::json;

use crate::rig::Rig;

#[test]
fn schemas_name_the_required_arguments() {
    assert_eq!(schema("edit").unwrap()["required"], json!(["path", "old", "new"]));
    assert_eq!(schema("shell"), None);
    Rig::new("").refused("read", json!({"path": "a", "lines": 1}), "lines");
}

#[test]
fn reading_pages_through_text_and_folders() {
    let mut rig =
        Rig::new(r"mkdir '灯 火'; printf '\357\273\277a\nb\377\nc' > '灯 火/f'; seq 2000000 > log; : > empty");
    assert_eq!(rig.ok("read", json!({"path": "灯 火/f"})), "a\nb\u{fffd}\nc\n[3 lines]");
    let page = rig.ok("read", json!({"path": "灯 火/f", "offset": 2, "limit": 1}));
    assert_eq!(page, "b\u{fffd}\n\n[Lines 2-2 of 3. Go on with offset=3.]");
    rig.refused("read", json!({"path": "灯 火/f", "offset": 9}), "past the last line of 3");
    assert_eq!(
        rig.ok("read", json!({"path": "log", "offset": 1999999})),
        "1999999\n2000000\n\n[Lines 1999999-2000000 of 2000000.]"
    );
    let page = rig.ok("read", json!({"path": "log"}));
    assert!(page.len() <= RESULT_BYTES && page.contains("\n9821\n\n[Lines 1-9821 ") && page.ends_with("offset=9822.]"));
    assert_eq!(rig.ok("read", json!({"path": "."})), "empty\nlog\n灯 火/\n");
    assert_eq!(rig.ok("read", json!({"path": "empty"})), "[The file is empty.]");
}

#[test]
fn odd_files_neither_hang_nor_flood() {
    let mut rig = Rig::new(r"mkfifo pipe; printf 'a\0b' > bin; truncate -s 2G huge");
    for path in ["pipe", "/dev/null"] {
        rig.refused("read", json!({"path": path}), "not a regular file");
        rig.refused("search", json!({"path": path, "pattern": "x"}), "not a regular file");
    }
    rig.refused("write", json!({"path": "pipe", "content": "x"}), "not a regular file");
    rig.refused("edit", json!({"path": "huge", "old": "a", "new": "b"}), "limit");
    assert!(rig.ok("read", json!({"path": "bin"})).contains("binary"));
    fs::write(rig.work.join("line"), "x".repeat(9 << 20) + "needle\nnext\n").unwrap();
    assert!(rig.ok("read", json!({"path": "line"})).ends_with("the next line is offset=2.]"));
    let found = rig.ok("search", json!({"pattern": "needle"}));
    assert!(found.len() < 500 && found.contains("xneedle [bytes"), "{found}");
    rig.ok("edit", json!({"path": "line", "old": "needle\n", "new": "\npin\n"}));
    assert_eq!(rig.ok("read", json!({"path": "line", "offset": 2})), "pin\nnext\n\n[Lines 2-3 of 3.]");
}

/// A grey PNG whose pixels `shade` gives.
fn png(width: u32, height: u32, shade: impl FnMut(u32) -> u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_compression(png::Compression::NoCompression);
    encoder.write_header().unwrap().write_image_data(&(0..width * height).map(shade).collect::<Vec<_>>()).unwrap();
    bytes
}

/// A mid-grey JPEG: both Huffman tables have the one code `0`, so each block of 8x8 is two zero bits.
fn jpeg(width: u16, height: u16) -> Vec<u8> {
    let segment = |marker: u8, body: &[u8]| [&[0xff, marker, 0, body.len() as u8 + 2], body].concat();
    let huffman = |class: u8| segment(0xc4, &[&[class, 1][..], &[0; 16]].concat());
    let frame = [&[8][..], &height.to_be_bytes(), &width.to_be_bytes(), &[1, 1, 0x11, 0]].concat();
    let tables = [segment(0xdb, &[&[0][..], &[1; 64]].concat()), segment(0xc0, &frame), huffman(0), huffman(0x10)];
    let blocks = vec![0; usize::from(width / 8) * usize::from(height / 8) / 4];
    [&[0xff, 0xd8][..], &tables.concat(), &segment(0xda, &[1, 1, 0, 0, 63, 0]), &blocks, &[0xff, 0xd9]].concat()
}

#[test]
fn images_are_scaled_to_what_every_request_allows() {
    let mut rig = Rig::new("");
    let mut read = |content: &[u8]| {
        fs::write(rig.work.join("f"), content).unwrap();
        let output = rig.tool("read", json!({"path": "f"}));
        (output.text, output.images.first().map(|image| BASE64_STANDARD.decode(&image.base64).unwrap()))
    };
    let pixels = |png: Option<Vec<u8>>| {
        let mut reader = png::Decoder::new(Cursor::new(png.unwrap())).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut pixels).unwrap();
        pixels
    };
    let small = png(2000, 2, |_| 9);
    assert_eq!(read(&small), ("[image/png, 2000x2]".into(), Some(small)));
    let striped = png(4000, 4, |pixel| if pixel % 2 == 0 { 200 } else { 0 });
    let (caption, image) = read(&striped);
    assert_eq!((caption.as_str(), pixels(image)), ("[image/png, 4000x4, shown at 2000x2]", vec![100; 4000]));
    let (caption, image) = read(&jpeg(8, 4000));
    assert_eq!((caption.as_str(), pixels(image)), ("[image/jpeg, 8x4000, shown at 4x2000]", vec![128; 3 * 8000]));
    assert!(read(&striped[..500]).0.contains("damaged"));
    assert!(read(b"GIF89a\xff\x0f\x01\0\0\0\0").0.contains("Scale it down"));
}

#[test]
fn an_edit_changes_only_the_bytes_it_names() {
    let mut rig = Rig::new("echo > real; chmod 751 real; ln -s real f");
    let cases: [(&[u8], &str, &str, &[u8]); 8] = [
        (b"a\r\nb\r\nc", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "A\nB\nC\n", b"A\r\nB\nC\r\n"),
        (b"a\nb\r\nc", "c", "c\nd", b"a\nb\r\nc\r\nd"),
        (b"a\r\nb\r\nc\r\n", "\nb", "", b"a\r\nc\r\n"),
        (b"\xef\xbb\xbfa\xff", "a", "b", b"\xef\xbb\xbfb\xff"),
        (b"a\0b", "b", "bb", b"a\0bb"),
        (b"a\r\na\n", "a", "a\nb", b"a\r\nb\r\na\nb\n"),
    ];
    for (before, old, new, after) in cases {
        fs::write(rig.work.join("real"), before).unwrap();
        rig.ok("edit", json!({"path": "f", "old": old, "new": new, "all": true}));
        assert_eq!(fs::read(rig.work.join("real")).unwrap(), after, "{old:?}");
    }
    assert_eq!(rig.sh("ls -A; readlink f; ls -l real | cut -c1-10"), "f\nreal\nreal\n-rwxr-x--x\n");
}

#[test]
fn a_failed_edit_says_why() {
    let mut rig = Rig::new(r"printf 'aaa\nfn light() {\n\tlet lamp = 1;\n}\n' > f");
    let edit = |old| json!({"path": "f", "old": old, "new": "x"});
    rig.refused("edit", edit("fn light() {\n    let lamp = 1;"), "line 2:\nfn light() {\n\tlet lamp = 1;");
    rig.refused("edit", edit("let lamps = 2;"), "line 3:\n\tlet lamp = 1;");
    rig.refused("edit", edit("zzzz"), "Nothing in the file");
    rig.refused("edit", edit("aa"), "ambiguous");
    rig.refused("edit", edit(""), "empty");
    rig.sh("chmod a-w f");
    rig.refused("edit", edit("aaa"), "read-only");
}

#[test]
fn a_write_overwrites_nothing_unseen() {
    let mut rig = Rig::new("echo one > f; echo sk > key");
    let write = |content| json!({"path": "f", "content": content});
    rig.refused("write", json!({"path": "key", "content": Secrets::MASK}), "stands for a key");
    rig.context.dialog_started = UNIX_EPOCH;
    rig.refused("write", write("two"), "not seen it");
    rig.ok("read", json!({"path": "f"}));
    rig.ok("write", write("two"));
    assert!(rig.tool("edit", json!({"path": "f", "old": "two", "new": "three"})).saw.is_some());
    rig.sh("echo theirs >> f");
    assert!(rig.tool("edit", json!({"path": "f", "old": "three", "new": "four"})).saw.is_none());
    rig.refused("write", write("five"), "changed since you last saw it");
    rig.ok("write", json!({"path": "new/deep/g", "content": "!"}));
    assert_eq!(rig.sh("cat f new/deep/g"), "fourtheirs\n!");
}

#[test]
fn concurrent_edits_lose_nothing() {
    let rig = Rig::new("echo end > f");
    std::thread::scope(|scope| {
        for dialog in 0..8 {
            let context = ToolContext { journal: rig.root.join(format!("home/{dialog}")), ..rig.context.clone() };
            let edit = json!({"path": "f", "old": "end", "new": format!("{dialog}\nend")}).to_string();
            scope.spawn(move || assert!(!run_tool("edit", &edit, &context).is_error));
        }
    });
    assert_eq!(rig.sh("sort f | tr -d '\n'"), "01234567end");
}

#[test]
fn tools_obey_the_policy() {
    let mut rig = Rig::new("echo private > ../home/config; ln -s .. up; ln -s ../home/config link");
    rig.refused("read", json!({"path": "link"}), "sandbox.read");
    rig.refused("write", json!({"path": "up/home/config", "content": ""}), "sandbox.write");
    assert!(rig.ok("search", json!({"pattern": "private", "path": "up"})).starts_with("No matches"));
    assert_eq!(rig.ok("read", json!({"path": "up"})), "work/\n");
}

#[test]
fn search_honours_ignore_files_in_git_or_not() {
    for setup in ["", "git init -q; echo hit > .git/note"] {
        let mut rig = Rig::new(&format!(
            "{setup}\nmkdir src out; printf 'out\\n*.log\\n' > .gitignore; printf 'x\\r\\nhit\\r\\n' > src/a.rs
             echo hit | tee .env out/b.rs src/c.log"
        ));
        assert_eq!(rig.ok("search", json!({"pattern": "^hit$"})), ".env:1:hit\nsrc/a.rs:2:hit\n");
        assert_eq!(rig.ok("search", json!({"glob": "*.{rs,log}"})), "src/a.rs\n");
        assert_eq!(rig.ok("search", json!({"glob": "!*.rs"})), ".env\n.gitignore\n");
        assert_eq!(rig.ok("search", json!({"glob": "src/*", "path": "src"})), "src/a.rs\n");
        assert_eq!(rig.ok("search", json!({"pattern": "hit", "path": "out"})), "out/b.rs:1:hit\n");
        rig.refused("search", json!({"pattern": "("}), "regular expression");
    }
}

#[test]
fn a_long_search_shows_the_first_results_in_order() {
    let mut rig = Rig::new("for n in $(seq 100 199); do mkdir $n; seq 100 > $n/f; done");
    let all: String = (100..200).flat_map(|n| (1..=100).map(move |line| format!("{n}/f:{line}:{line}\n"))).collect();
    let found = rig.ok("search", json!({"pattern": "."}));
    let (shown, _) = found.split_once("\n[There is more").unwrap();
    assert!(shown.len() > 20_000 && all.starts_with(shown));
}

#[test]
fn a_write_does_not_bring_back_a_vanished_workspace() {
    let mut rig = Rig::new("mv ../work ../moved");
    for path in ["a", "deep/a"] {
        rig.refused("write", json!({"path": path, "content": "x"}), "is gone");
    }
    assert!(!rig.work.exists());
}

#[test]
fn utf16_reads_as_it_is_searched() {
    let mut rig = Rig::new("");
    for encode in [u16::to_le_bytes, u16::to_be_bytes] {
        fs::write(rig.work.join("f"), "\u{feff}a\n上\nc\n".encode_utf16().flat_map(encode).collect::<Vec<_>>())
            .unwrap();
        assert_eq!(rig.ok("search", json!({"pattern": "上"})), "f:2:上\n");
        assert_eq!(rig.ok("read", json!({"path": "f", "limit": 2})), "a\n上\n\n[Lines 1-2 of 3. Go on with offset=3.]");
        rig.refused("edit", json!({"path": "f", "old": "a", "new": "bb"}), "UTF-16");
    }
}

#[test]
fn a_bad_pattern_is_shown_as_it_was_given() {
    let mut rig = Rig::new("");
    for pattern in ["(", "a)(b", r"\p{Nothing}"] {
        rig.refused("search", json!({"pattern": pattern}), &format!("\n    {pattern}\n"));
    }
}

#[test]
fn deeper_ignore_files_win() {
    let mut rig = Rig::new(
        r"git init -q; mkdir a b; git init -q in; echo x > .git/info/exclude; printf '\357\273\277*.o\r\n.*\r\n' > .gitignore
          echo '!*.o' > a/.gitignore; echo y > .ignore; touch a/1.o a/x a/y b/2.o in/3.o",
    );
    assert_eq!(rig.ok("search", json!({"glob": "*"})), "a/1.o\nin/3.o\n");
    assert_eq!(rig.ok("search", json!({"path": "a"})), "a/1.o\n");
}

#[test]
fn a_miss_on_an_invisible_character_names_it() {
    let mut rig = Rig::new("");
    let cases = [
        ("x\na\u{a0}b\n", "a b", "Line 2 has a no-break space (U+00A0) where `old` has a space."),
        ("x\nla\u{200b}mp\n", "x\nlamp", "Line 2 has a zero-width space (U+200B) where `old` has `m`."),
        ("x\nlamp", "lamp\n", "The file ends without the line end that `old` has."),
        ("lamp\n", "la\u{2060}mp", "has `m` where `old` has an invisible character (U+2060)."),
        ("x\n\tlamp\n", "    lamp", "Line 2 has a tab where `old` has a space."),
        ("a \nb\n", "a\nb", "Line 1 has a space where `old` has a line end."),
        ("it\u{2019}s\n", "it's", "has `\u{2019}` (U+2019) where `old` has `'`."),
        ("a\u{a0}lamp\n", "a lamb", "not found. The nearest"),
    ];
    for (text, old, reason) in cases {
        fs::write(rig.work.join("f"), text).unwrap();
        rig.refused("edit", json!({"path": "f", "old": old, "new": "y"}), reason);
    }
}

#[test]
fn search_shows_context() {
    let mut rig = Rig::new("seq 9 > a; seq 2 > b");
    let found = rig.ok("search", json!({"pattern": "[237]", "context": 1}));
    assert_eq!(found, "1-1\na:2:2\na:3:3\n4-4\n--\n6-6\na:7:7\n8-8\n--\n1-1\nb:2:2\n");
    assert_eq!(rig.ok("search", json!({"glob": "*", "context": 1})), "a\nb\n");
}
