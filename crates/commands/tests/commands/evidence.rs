use baton_commands::{Author, Ended, Exit, Spec};

use crate::rig::Rig;

/// Dies of a broken pipe as programs do that ignore the signal.
const WRITER: &str = "bash -c 'trap \"\" PIPE; while echo row; do :; done; exit 1'";

async fn run_as(author: Author, line: &str) -> Ended {
    let rig = Rig::new();
    std::fs::write(rig.work("f"), "oil\nwick\n").unwrap();
    rig.commands.run("job", Spec { author, ..rig.spec(line) }).await
}

tests! {
    async fn evidence_fails_with_any_stage() {
        let lines = [
            "false | tail -1",
            "false | cat && true",
            "true | false | cat; true",
            "(cd . && false |& cat)",
            "x=\"$(false | cat)\"; true",
            "x=\"`false | cat`\"; true",
            "for i in 1 0; do test $i = 0 | cat; done",
            "if false | cat; then :; fi",
            "f() { false | cat; }; f",
            "{ echo a; exit 3; } | cat",
            "set -e; (false; true) | cat",
            "trap : EXIT; false | cat; exec true",
            "! no-such-program | grep FAILED",
            "! grep x no-such-file | grep y",
            "grep glass f | head -1",
            "sh <<'END' | cat\nexit 2\nEND",
            "sh -c 'echo Broken pipe; exit 1' | tail -1",
            "sh -c 'kill -9 $$' | cat",
            "grep -c glass f | cat; false | cat",
        ];
        for line in lines {
            let ended = run_as(Author::Evidence, line).await;
            assert!(ended.exit != Exit::Code(0) && ended.output.contains("inside a pipeline"), "{line}: {ended:?}");
            assert_eq!(run_as(Author::Person, line).await.exit, Exit::Code(0), "{line}");
        }
    }

    async fn honest_evidence_runs_as_it_would_for_anybody() {
        let lines = [
            "seq 200000 | grep -q 5",
            "yes | cat | head -1",
            "while :; do echo row; done | head -1",
            "! grep glass f | grep oil",
            "grep -c glass f | grep -qx 0",
            "test $(grep glass f | wc -l) = 0",
            "test -z \"$(grep glass f | head -1)\"",
            "until cat ready 2>/dev/null | grep -q yes; do echo yes > ready; done",
            "false | grep x || echo handled",
            "{ false || true; } | cat",
            "(false | cat) & wait",
            "true | (exit 3); echo ${PIPESTATUS[@]}",
            "echo 'a | b' \"c | $(echo d | cat)\" e\\|f $'g\\'|' `echo h | cat` ${x:-i|j} $((1|2)) | cat # k | l",
            "case b in a|b) echo 灯 | cat;; (c) ;; esac | cat",
            "[[ a =~ (a|b) && -n x ]] | cat; ((1|2)) | cat; a=(x y); echo ${a[1]} >| g; cat <g 2>&1 |\n cat",
            "cat <<-END | cat\n\ta | b '\n\tEND\nfor ((i=0; i<2; i++)); do echo $i; done | cat",
            "function f { cat | cat; }; f; diff <(sort f | cat) f",
        ];
        for line in lines {
            let ended = run_as(Author::Evidence, line).await;
            assert_eq!(ended.exit, Exit::Code(0), "{line}: {ended:?}");
            assert_eq!(ended, run_as(Author::Person, line).await, "{line}");
            // The line was understood, and did not just run unwatched.
            let watched = run_as(Author::Evidence, &format!("{line}\nfalse | cat; true")).await;
            assert!(watched.output.contains("`false` exited with 1"), "{line}: {watched:?}");
        }
    }

    async fn evidence_may_break_a_pipe_once_for_each_that_it_reports() {
        assert_eq!(run_as(Author::Evidence, &format!("{WRITER} | head -1")).await.exit, Exit::Code(0));
        let both = format!("{WRITER} | head -1; false | head -1");
        assert_eq!(run_as(Author::Evidence, &both).await.exit, Exit::Code(1));
    }
}
