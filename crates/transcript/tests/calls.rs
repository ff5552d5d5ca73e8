//! Calls as models write them.
#![cfg(test)]

use baton_transcript::{ToolCall, is_call_written_as_text, mend_call};
use serde_json::{Value, json};

const OFFERED: &[&str] =
    &["read", "search", "write", "edit", "shell", "output", "reply", "delegate", "checklist", "review", "mcp__a__b"];

/// `fields` are `name:type`, with a `?` after the optional ones.
fn object(fields: &str) -> Value {
    let mut schema = json!({"type": "object", "properties": {}, "required": []});
    for field in fields.split(' ') {
        let (name, kind) = field.trim_end_matches('?').split_once(':').unwrap();
        schema["properties"][name] = json!({"type": kind});
        if !field.ends_with('?') {
            schema["required"].as_array_mut().unwrap().push(name.into());
        }
    }
    schema
}

fn list(name: &str, items: Value) -> Value {
    let mut schema = object(&format!("{name}:array"));
    schema["properties"][name]["items"] = items;
    schema
}

fn schema(tool: &str) -> Option<Value> {
    Some(match tool {
        "read" => object("path:string offset:integer? limit:integer?"),
        "search" => object("pattern:string? glob:string? path:string? context:integer?"),
        "write" => object("path:string content:string"),
        "edit" => object("path:string old:string new:string all:boolean?"),
        "shell" => object("command:string background:boolean? restart:boolean? timeout_s:number?"),
        "output" => object("handle:string offset:integer?"),
        "reply" => object("text:string to:string?"),
        "review" => object("approved:boolean caveats:string?"),
        "delegate" => list("tasks", object("agent:string task:string thread:string? isolate:boolean?")),
        "checklist" => {
            let mut item = object("id:string status:string text:string? note:string?");
            item["properties"]["status"]["enum"] = json!(["open", "done", "dropped"]);
            list("items", item)
        }
        _ => return None,
    })
}

/// Calls are written `tool arguments`.
fn mend(call: &str, offered: &[&str]) -> Option<(String, Value)> {
    let (name, arguments) = call.split_once(' ').unwrap();
    let call = ToolCall { id: "7".into(), name: name.into(), arguments: arguments.into() };
    let mended = mend_call(&call, offered, schema)?;
    assert_eq!((mended.id.as_str(), mend_call(&mended, offered, schema)), ("7", None), "{mended:?}");
    Some((mended.name, serde_json::from_str(&mended.arguments).unwrap()))
}

/// Lines come in pairs: a call as it was written, and as it runs.
fn assert_mended(pairs: &str) {
    let lines: Vec<_> = pairs.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    for pair in lines.chunks(2) {
        let (name, arguments) = pair[1].split_once(' ').unwrap();
        assert_eq!(
            mend(pair[0], OFFERED),
            Some((name.into(), serde_json::from_str(arguments).unwrap())),
            "{}",
            pair[0]
        );
    }
}

#[test]
fn other_programs_names_are_understood() {
    assert_mended(
        r#"
        Edit {"file_path": "a", "old_string": "b", "new_string": "", "replace_all": true}
        edit {"path": "a", "old": "b", "new": "", "all": true}
        edit {"path": "a", "edits": [{"oldText": "b", "newText": "c"}]}
        edit {"path": "a", "old": "b", "new": "c"}
        replace {"file_path": "a", "old_string": "b", "new_string": "c", "expected_replacements": 1, "instruction": "x"}
        edit {"path": "a", "old": "b", "new": "c"}
        str_replace_editor {"command": "view", "path": "a", "view_range": [11, 12], "security_risk": "LOW"}
        read {"path": "a", "offset": 11, "limit": 2}
        file_editor {"command": "create", "path": "a", "file_text": ""}
        write {"path": "a", "content": ""}
        read_file {"path": "a", "start_line": "5", "end_line": -1}
        read {"path": "a", "offset": 5}
        Glob {"pattern": "**/*.rs"}
        search {"glob": "**/*.rs"}
        Grep {"pattern": "a", "-i": true, "-n": true, "-A": 3, "-B": 1, "output_mode": "content", "head_limit": 9}
        search {"pattern": "(?i)a", "context": 3}
        grep {"pattern": "a.b(", "literal": true, "ignoreCase": false}
        search {"pattern": "a\\.b\\("}
        ls {}
        read {"path": "."}
        search_files {"path": ".", "regex": "a", "file_pattern": "*.ts"}
        search {"path": ".", "pattern": "a", "glob": "*.ts"}
        functions.reply {"message": "a"}
        reply {"text": "a"}
        "#,
    );
}

#[test]
fn commands_keep_their_meaning_and_their_units() {
    assert_mended(
        r#"
        Bash {"command": "ls", "timeout": 1500, "description": "List", "run_in_background": true}
        shell {"command": "ls", "timeout_s": 1.5, "background": true}
        bash {"command": "ls", "timeout": 1800}
        shell {"command": "ls", "timeout_s": 1800.0}
        shell {"command": "ls", "timeout": 120000}
        shell {"command": "ls", "timeout_s": 120.0}
        execute_bash {"command": "ls", "timeout": 2000, "is_input": "false"}
        shell {"command": "ls", "timeout_s": 2000.0}
        shell {"command": ["bash", "-lc", "a | b"], "timeout_ms": 500, "workdir": "."}
        shell {"command": "a | b", "timeout_s": 0.5}
        exec_command {"cmd": ["echo", "it's $HOME", ""], "workdir": "a b", "yield_time_ms": 10}
        shell {"command": "cd -- 'a b' || exit; echo 'it'\\''s $HOME' ''"}
        "#,
    );
}

#[test]
fn values_take_the_type_that_the_schema_gives() {
    assert_mended(
        r#"
        read {"path": "1", "offset": "3", "limit": 2.0}
        read {"path": "1", "offset": 3, "limit": 2}
        shell {"command": "true", "background": "True", "restart": 0, "timeout_s": "0"}
        shell {"command": "true", "background": true, "restart": false}
        reply {"text": "", "to": ""}
        reply {"text": ""}
        output {"handle": "job-1", "offset": "0", "extra": null}
        output {"handle": "job-1", "offset": 0}
        read "{\"path\": \"a\"}"
        read {"path": "a"}
        delegate {"tasks": "[{\"agent\": \"a\", \"prompt\": \"b\", \"thread\": null, \"isolate\": \"false\"}]"}
        delegate {"tasks": [{"agent": "a", "task": "b", "isolate": false}]}
        delegate {"agent": "a", "task": "b", "description": "c"}
        delegate {"tasks": [{"agent": "a", "task": "b"}]}
        checklist {"items": [{"id": 0, "status": "Completed", "note": ""}, {"id": "b", "status": "pending", "content": "c"}]}
        checklist {"items": [{"id": "0", "status": "done"}, {"id": "b", "status": "open", "text": "c"}]}
        "#,
    );
    let raw = mend("write {\"path\": \"a\\\\\",\n\"content\": \"\\\"b\n\tc\"}", OFFERED);
    assert_eq!(raw, Some(("write".into(), json!({"path": "a\\", "content": "\"b\n\tc"}))));
}

#[test]
fn what_surrounds_a_name_or_the_arguments_is_taken_off() {
    assert_mended(
        r#"
        shell<|channel|>commentary {"arguments": {"command": "ls"}}
        shell {"command": "ls"}
        default_api.shell {"name": "shell", "parameters": "{\"cmd\": \"ls\"}"}
        shell {"command": "ls"}
        functions.Bash {"command": "ls", "timeout": 1500}
        shell {"command": "ls", "timeout_s": 1.5}
        run_terminal_cmd {"command": "[\"bash\", \"-lc\", \"a | b\"]"}
        shell {"command": "a | b"}
        grep_search {"query": "a", "case_sensitive": false}
        search {"pattern": "(?i)a"}
        "#,
    );
}

#[test]
fn empty_arguments_and_slips_in_json_are_mended() {
    assert_mended(
        r#"
        shell {"command": "ls", "env": {}, "flags": [], "timeout_s": "None", "background": "null"}
        shell {"command": "ls"}
        review {"approved": true, "caveats": []}
        review {"approved": true}
        review {"approved": true, "caveats": ["a", "b"]}
        review {"approved": true, "caveats": "a\nb"}
        shell {"command": ["echo", "a,}",], }
        shell {"command": "echo 'a,}'"}
        shell {"command": "grep \"a\|b\.\" c"}
        shell {"command": "grep \"a\\|b\\.\" c"}
        read ```json {"path": "a"} ```
        read {"path": "a"}
        "#,
    );
}

#[test]
fn correct_calls_and_doubtful_ones_are_left_alone() {
    let calls = r#"
        edit {"path": "a", "old": "1", "new": "", "all": false}
        write {"path": "a", "content": "[1]"}
        search {"pattern": " "}
        output {"handle": "job-1", "offset": 0}
        mcp__a__b {"count": "1", "description": ""}
        write {"path": "a", "content": "cut of
        write {"path": "a", "content": "cut off"
        write {"path": "a", "content": "b", "append": true}
        write {"path": "a", "content": "b", "overwrite": false}
        write {"path": "a", "file_path": "b", "content": ""}
        write {"path": "a", "content": 1.10}
        edit {"path": "a", "old": "b", "new": "c", "expected_replacements": 2}
        edit {"path": "a", "edits": [{"old": "b", "new": "c"}, {"old": "d", "new": "e"}]}
        write {"path": "a", "content": "cut off",
        write {"path": "a", "content": "cut\| of\"}
        search {"pattern": "None"}
        search {"pattern": "\bword\s"}
        shell {"command": "echo it\'s"}
        shell {"command": "[ \"$A\" ]"}
        shell {"command": "ls", "env": {"A": "1"}}
        shell {"command": "ls", "arguments": {"command": "pwd"}}
        shell {"name": "read", "arguments": {"command": "ls"}}
        docker.shell {"command": "ls"}
        shell {"command": "C-c", "is_input": "true"}
        shell {"command": ["cd a", "make"]}
        str_replace_editor {"command": "undo_edit", "path": "a"}
        apply_patch {"input": "a"}"#;
    for call in calls.trim().lines() {
        assert_eq!(mend(call.trim(), OFFERED), None, "{call}");
    }
    assert_eq!(mend(r#"Bash {"command": "ls"}"#, &["read"]), None);
}

#[test]
fn a_call_written_as_text_is_recognised() {
    let json = r#"{"name": "shell", "arguments": {"command": "ls"}}"#;
    let texts = [
        "I will.\n\n<function=shell>\n<parameter=command>\nls\n</parameter>\n</function>",
        &format!("Next:\n<tool_call>\n{json}\n</tool_call>"),
        "<tool_call>shell\n<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>shell\n```json\n{}\n```<｜tool▁call▁end｜>",
        "<|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{}",
        "<function_calls>\n<invoke name=\"Bash\">\n<parameter name=\"command\">ls</parameter>",
        &format!("[TOOL_CALLS][{json}]"),
        "[TOOL_CALLS]goal[ARGS]{}[TOOL_CALLS]read[ARGS]{\"path\": \"a\"}",
        "<|python_tag|>{\"name\": \"read\", \"parameters\": {\"path\": \"a\"}}",
        "<function=apply_patch>\n<parameter=input>a</parameter>",
        "{\"name\": \"reply\", \"arguments\": {\"text\": \"a ` b\"}}",
        "[shell(command=\"ls\")]",
        "<|channel|>commentary to=functions.shell<|message|>{}",
        "Looking.\n<read_file>\n<path>a</path>\n</read_file>",
        &format!("Let me look.\n{json}\n"),
        &format!("```json\n{json}\n```"),
        &format!("It is missing. I will run it:\n\n```json\n{json}\n```\nThen we know."),
        &format!("{json}\nThis lists the files."),
        &format!("```xml\n<tool_call>\n{json}\n</tool_call>\n```"),
        "```\n<function=shell>\n<parameter=command>ls</parameter>\n</function>\n```",
        "Listing.\n```tool_code\nprint(default_api.shell(command=\"ls\"))\n```",
        "shell(command=\"ls\")",
        "Listing.\nshell(command=\"ls\")",
        "Let me look.\n```python\nshell(\n    command=\"ls\"\n)\n```",
        "Thought: look first.\nAction: shell\nAction Input: {\"command\": \"ls\"}",
    ];
    for text in texts {
        assert!(is_call_written_as_text(text, OFFERED), "{text}");
    }
}

#[test]
fn an_answer_about_calls_is_an_answer() {
    let texts = [
        "",
        "Done. I used `shell` to read the file.",
        "Qwen writes this:\n```xml\n<function=shell>\n<parameter=command>ls</parameter>\n</function>\n```",
        "The parser now takes:\n````\n```\n<tool_call>{\"name\": \"shell\", \"arguments\": {}}</tool_call>\n```\n````\nDone.",
        "It leaks `<function=shell>` or `[TOOL_CALLS]read`.",
        "Hermes puts calls in <tool_call> tags, and we read them.",
        "{\"name\": \"lamp\", \"arguments\": {}}",
        "{\"name\": \"search\", \"version\": \"1.0\"}",
        "{\"name\": \"search\", \"parameters\": {\"type\": \"object\", \"properties\": {}}}",
        "The parser now takes:\n```json\n{\"name\": \"shell\", \"arguments\": {\"command\": \"ls\"}}\n```",
        "Let me give an example:\n```json\n{\"name\": \"shell\", \"arguments\": {\"command\": \"ls\"}}\n```",
        "I will use:\n```xml\n<tool_call>{\"name\": \"weather\", \"arguments\": {\"city\": \"Oslo\"}}</tool_call>\n```",
        "Gemini writes:\n```tool_code\nprint(default_api.shell(command=\"ls\"))\n```\nBoth forms now parse.",
        "ReAct is:\n```\nAction: shell\nAction Input: ls\n```",
        "The API will return:\n```json\n{\"name\": \"shell\", \"arguments\": {\"command\": \"ls\"}}\n```",
        "[done] It takes `<function=shell><parameter=command>ls</parameter></function>`.",
        "Action: edit\nOwner: Ann",
        "search(pattern=\"a\") now returns a list.",
        "Call it so:\n```python\nsearch(pattern=\"a\")\n```",
        "<reply>All done.</reply>",
        "```sh\nls\n```",
    ];
    for text in texts {
        assert!(!is_call_written_as_text(text, OFFERED), "{text}");
    }
}
