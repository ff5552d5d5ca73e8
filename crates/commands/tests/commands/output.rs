use baton_commands::{Activity, Exit, Query};
use baton_transcript::{RESULT_BYTES, Secrets};

use crate::rig::{GATE, KEY, Rig};

const LIMIT: usize = RESULT_BYTES - 1024;

fn at(offset: u64) -> Query {
    Query { offset, ..Query::default() }
}

tests! {
    async fn output_is_plain_text_within_the_limit() {
        let rig = Rig::new();
        let styled = rig.run("styled", r"printf '\e[31mred\e[0m\t灯\r\n\e]0;unclosed\n\xff\xc2\x9b\a50%%\r100%%'").await;
        assert_eq!(styled.output, "red\t灯\n\n100%");
        assert!(styled.is_whole);
        assert_eq!(rig.commands.read("styled", &at(0)).unwrap().text, "red\t灯\n\n\u{FFFD}50%\n100%");
        let binary = rig.run("binary", r"head -c 200000 /dev/zero | tr '\0' '\377'; echo end").await;
        assert!(binary.output.len() <= LIMIT && binary.output.ends_with("end\n"));
        assert!(rig.commands.read("binary", &at(0)).unwrap().text.len() <= LIMIT);
    }

    async fn pages_add_up_to_the_whole() {
        let rig = Rig::new();
        let whole = format!("{}\n{}", "灯".repeat(50_000), "a line\n".repeat(20_000));
        std::fs::write(rig.work("text"), &whole).unwrap();
        let summary = rig.run("job", "cat text").await.output;
        assert!(summary.len() <= LIMIT && summary.starts_with('灯') && summary.contains("灯\n[... "));
        let (mut read, mut offset) = (String::new(), 0);
        while offset < whole.len() as u64 {
            let page = rig.commands.read("job", &at(offset)).unwrap();
            read += &page.text;
            offset = page.next;
        }
        let mut written = Vec::new();
        rig.commands.write_output("job", &mut written).unwrap();
        assert!(read == whole && written == whole.as_bytes());
        assert_eq!(rig.commands.read("job", &at(u64::MAX)).unwrap().next, offset);
    }

    async fn a_flood_keeps_its_head_and_tail() {
        let rig = Rig::new();
        let row = "1".repeat(999);
        let ended = rig.run("job", &format!("echo first; yes {row} | head -c 100000000; echo last")).await;
        assert_eq!((ended.exit, ended.total_bytes), (Exit::Code(0), 100_000_011));
        assert!(ended.output.starts_with("first\n") && ended.output.ends_with("1\nlast\n") && !ended.is_whole);
        assert!(rig.root.join("home/jobs/job.out").metadata().unwrap().len() <= 64_000_000);
        let gap = rig.commands.read("job", &at(40_000_000)).unwrap();
        assert!(gap.text.contains("were not kept") && gap.next > 68_000_000);
        let across_the_seam = rig.commands.read("job", &at(95_999_006)).unwrap().text;
        assert!(across_the_seam.len() > 10_000 && across_the_seam.lines().all(|line| line == row));
    }

    async fn a_key_never_reaches_the_disk() {
        let rig = Rig::new();
        let (start, rest) = KEY.split_at(10);
        rig.start("job", &format!("printf 'key={start}'; {GATE}; echo {rest} {KEY}")).await;
        rig.open_gate();
        assert_eq!(rig.run("job", "").await.output, format!("key={0} {0}\n", Secrets::MASK));
        for file in std::fs::read_dir(rig.root.join("home/jobs")).unwrap() {
            assert!(!std::fs::read_to_string(file.unwrap().path()).unwrap().contains(rest));
        }
        assert_eq!(rig.run("coloured", &format!(r"printf '{start}\e[0m{rest}'")).await.output, Secrets::MASK);
    }

    async fn a_live_command_can_be_followed() {
        let rig = Rig::new();
        assert_eq!(rig.commands.probe("job"), Activity::default());
        rig.start("job", &format!("printf steps; {GATE}; printf more")).await;
        let activity = rig.commands.probe("job");
        assert!(activity.total_bytes == 5 && activity.printed_at.is_some());
        assert_eq!(activity.cpu.is_some(), cfg!(target_os = "linux"));
        tokio::join!(biased; rig.commands.prints_after("job", 5), async { rig.open_gate() });
        assert_eq!(rig.commands.read("job", &at(5)).unwrap().text, "more");
    }
}
