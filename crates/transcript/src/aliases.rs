//! What other programs call our tools and arguments. Models are trained on those programs, and slip into their words.
//!
//! Names here are in the form that [`plain`] gives, and lists are separated by spaces.

use serde_json::{Map, Value};

pub type Arguments = Map<String, Value>;

const TOOLS: &[(&str, &str)] = &[
    ("shell", "bash terminal execcommand shellcommand localshell containerexec runshellcommand executebash"),
    ("shell", "executecommand runcommand runterminalcmd runterminalcommand runinterminal"),
    ("read", "readfile view viewimage ls listdir listdirectory listfiles"),
    ("write", "writefile writetofile createfile"),
    ("edit", "replace strreplace editfile multiedit"),
    ("search", "grep grepfiles grepsearch searchfiles searchfilecontent glob find"),
];

/// What the arguments go under in the JSON of a whole call.
pub const ENVELOPES: [&str; 5] = ["arguments", "parameters", "args", "input", "action_input"];

/// Editors that are several tools in one, and the tool that each of their commands is.
const EDITORS: &str = "strreplaceeditor strreplacebasededittool fileeditor";
const EDITOR_COMMANDS: &[(&str, &str)] = &[("read", "view"), ("write", "create"), ("edit", "strreplace")];

const ARGUMENTS: &[(&str, &str)] = &[
    ("path", "filepath file filename absolutepath dirpath directory targetfile relativeworkspacepath"),
    ("old", "oldstring oldstr oldtext"),
    ("new", "newstring newstr newtext"),
    ("all", "replaceall allowmultiple"),
    ("content", "contents filetext text"),
    ("offset", "startline"),
    ("pattern", "regex query"),
    ("glob", "include includepattern filepattern"),
    ("context", "c contextlines"),
    ("command", "cmd"),
    ("background", "runinbackground isbackground"),
    ("timeout_s", "timeoutseconds timeoutsecs timeoutsec"),
    ("handle", "id jobid taskid"),
    ("agent", "subagenttype agenttype"),
    ("task", "prompt message"),
    ("text", "content message"),
    ("note", "reason"),
    ("items", "todos"),
];

const CHOICES: &[(&str, &str)] =
    &[("open", "pending inprogress todo"), ("done", "completed complete"), ("dropped", "cancelled canceled")];

/// Arguments that only explain a call, or shape another program's display or permission prompts.
const REMARKS: &str = "description explanation justification instruction reason summary thought securityrisk \
                       requiresapproval taskprogress activeform prefixrule yieldtimems maxoutputtokens login";

/// Arguments that, with this value, ask for what our tools do anyway.
const DEFAULTS: &[(&str, &str)] = &[
    ("false", "isinput tty reset restart recursive literal fixedstrings multiline i ignorecase"),
    ("false", "dangerouslydisablesandbox withescalatedpermissions n"),
    ("true", "casesensitive respectgitignore n"),
    ("1", "expectedreplacements"),
    ("content", "outputmode"),
    ("fileswithmatches", "outputmode"),
    ("usedefault", "sandboxpermissions"),
    ("bash", "shell"),
    ("binbash", "shell"),
];

/// Without case and punctuation, so that `old_text` and `oldText` are one name.
pub fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_in(list: &str, name: &str) -> bool {
    let name = plain(name);
    list.split(' ').any(|listed| listed == name)
}

/// The one of `ours` that `name` spells differently, or that `table` gives for it.
fn look_up<'a>(table: &[(&str, &str)], name: &str, ours: &[&'a str]) -> Option<&'a str> {
    let is_alias = |our: &&str| table.iter().any(|(meant, aliases)| meant == our && is_in(aliases, name));
    let spelling = plain(name);
    ours.iter().copied().find(|our| plain(our) == spelling).or_else(|| ours.iter().copied().find(is_alias))
}

/// Without a namespace, or tokens of the model's format that leaked in, as in `functions.shell<|channel|>commentary`.
pub fn bare_name(name: &str) -> &str {
    let name = name.split_once("<|").map_or(name, |(name, _)| name);
    let inside = |namespace: &&str| name.strip_prefix(namespace)?.strip_prefix(['.', ':']);
    ["functions", "default_api", "tools"].iter().find_map(inside).unwrap_or(name)
}

pub fn tool<'a>(name: &str, offered: &[&'a str]) -> Option<&'a str> {
    look_up(TOOLS, bare_name(name), offered)
}

pub fn is_editor(name: &str) -> bool {
    is_in(EDITORS, name)
}

/// The tool that an editor's `command` argument names, which is taken out.
pub fn editor_tool<'a>(arguments: &mut Arguments, offered: &[&'a str]) -> Option<&'a str> {
    look_up(EDITOR_COMMANDS, arguments.shift_remove("command")?.as_str()?, offered)
}

pub fn argument<'a>(name: &str, ours: &[&'a str]) -> Option<&'a str> {
    look_up(ARGUMENTS, name, ours)
}

pub fn choice<'a>(name: &str, ours: &[&'a str]) -> Option<&'a str> {
    look_up(CHOICES, name, ours)
}

/// Whether a call means the same without this argument, which the tool does not have.
pub fn is_needless(name: &str, value: &Value) -> bool {
    let is_default = |(default, names): &(&str, &str)| is_in(names, name) && plain(&value.to_string()) == *default;
    is_in(REMARKS, name) || DEFAULTS.iter().any(is_default)
}

/// Rewrites the arguments that need more than a new name. `called` is the model's name for `tool`.
/// Whatever has an unexpected form stays, and is refused.
pub fn translate(called: &str, tool: &str, arguments: &mut Arguments) {
    match tool {
        "shell" => {
            translate_timeout(called, arguments);
            translate_command(arguments);
        }
        "read" if called == "ls" && arguments.is_empty() => arguments.extend([("path".into(), ".".into())]),
        "read" => translate_range(arguments),
        "search" => translate_search(called, arguments),
        "edit" => {
            if let Some([Value::Object(only)]) = arguments.get("edits").and_then(Value::as_array).map(Vec::as_slice)
                && only.keys().all(|name| !arguments.contains_key(name))
            {
                arguments.extend(only.clone());
                arguments.shift_remove("edits");
            }
        }
        "goal_verify" | "review" => {
            if let Some(caveats) = arguments.get_mut("caveats")
                && let Some(lines) = strings(caveats)
            {
                *caveats = lines.join("\n").into();
            }
        }
        _ => {}
    }
}

fn strings(list: &Value) -> Option<Vec<&str>> {
    list.as_array()?.iter().map(Value::as_str).collect()
}

/// Takes out the first argument among `names` that `read` understands.
fn take<T>(arguments: &mut Arguments, names: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let mut named = arguments.iter().filter(|(name, _)| is_in(names, name));
    let (name, value) = named.find_map(|(name, value)| Some((name.clone(), read(value)?)))?;
    arguments.shift_remove(&name);
    Some(value)
}

/// Takes out the first argument among `names` that is true, and says whether there was one.
fn take_switch(arguments: &mut Arguments, names: &str) -> bool {
    take(arguments, names, |value| (value == true || value == "true").then_some(())).is_some()
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn translate_timeout(called: &str, arguments: &mut Arguments) {
    if arguments.contains_key("timeout_s") {
        return;
    }
    // `timeout` is milliseconds in Claude Code's `Bash`, and seconds in pi and OpenHands. Elsewhere its size tells.
    let in_seconds = |timeout: f64| {
        let is_milliseconds = match called {
            "execute_bash" | "terminal" => false,
            "Bash" => timeout >= 1000.0,
            _ => timeout % 1000.0 == 0.0,
        };
        if is_milliseconds { timeout / 1000.0 } else { timeout }
    };
    let seconds = take(arguments, "timeoutms", number).map(|milliseconds| milliseconds / 1000.0);
    if let Some(seconds) = seconds.or_else(|| take(arguments, "timeout", number).map(in_seconds)) {
        arguments.insert("timeout_s".into(), seconds.into());
    }
}

fn translate_command(arguments: &mut Arguments) {
    let Some(name) = ["command", "cmd"].into_iter().find(|name| arguments.contains_key(*name)) else { return };
    let Some(mut command) = command_line(&arguments[name]) else { return };
    let folder = take(arguments, "workdir cwd dirpath directory", |folder| folder.as_str().map(String::from));
    if let Some(folder) = folder.filter(|folder| !folder.is_empty() && folder != ".") {
        command = format!("cd -- {} || exit; {command}", quoted(&folder));
    }
    arguments.insert(name.into(), command.into());
}

/// A command, which Codex gives as a program and its arguments. That list may be in quotes.
fn command_line(command: &Value) -> Option<String> {
    let Some(text) = command.as_str() else { return joined(command) };
    // `[ "$A" ]` is JSON too, but the shell's test.
    let is_list = |list: &Value| text.starts_with("[\"") || list.get(1).is_some();
    let list = serde_json::from_str(text).ok().filter(is_list);
    Some(list.and_then(|list| joined(&list)).unwrap_or_else(|| text.into()))
}

fn joined(list: &Value) -> Option<String> {
    let words = strings(list)?;
    match words[..] {
        [script] | ["bash" | "/bin/bash", "-c" | "-lc", script] => Some(script.into()),
        // With a space in the first, it may as well be a list of commands.
        [program, ..] if !program.contains(' ') => Some(words.into_iter().map(quoted).collect::<Vec<_>>().join(" ")),
        _ => None,
    }
}

fn quoted(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./:,".contains(letter));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// A first and a last line, where -1 stands for the file's last.
fn translate_range(arguments: &mut Arguments) {
    if arguments.contains_key("offset") || arguments.contains_key("limit") {
        return;
    }
    let pair = |range: &Value| Some((number(range.get(0)?)?, number(range.get(1)?)?));
    let range = take(arguments, "viewrange", pair).or_else(|| {
        let last = take(arguments, "endline", number)?;
        Some((take(arguments, "startline", number).unwrap_or(1.0).max(1.0), last))
    });
    if let Some((first, last)) = range {
        arguments.insert("offset".into(), first.into());
        if last >= first {
            arguments.insert("limit".into(), (last - first + 1.0).into());
        }
    }
}

fn translate_search(called: &str, arguments: &mut Arguments) {
    if is_in("glob find", called)
        && !arguments.contains_key("glob")
        && let Some(glob) = arguments.shift_remove("pattern")
    {
        arguments.insert("glob".into(), glob);
    }
    if let Some(name) = arguments.keys().find(|name| argument(name, &["pattern"]).is_some()).cloned()
        && let Some(mut pattern) = arguments[&name].as_str().map(String::from)
    {
        if take_switch(arguments, "literal fixedstrings") {
            pattern = escaped(&pattern);
        }
        let is_off = |value: &Value| (value == false || value == "false").then_some(());
        if take_switch(arguments, "i ignorecase caseinsensitive") || take(arguments, "casesensitive", is_off).is_some()
        {
            pattern.insert_str(0, "(?i)");
        }
        arguments.insert(name, pattern.into());
    }
    // Showing more than was asked for changes no meaning.
    take(arguments, "limit headlimit maxresults", number);
    if !arguments.contains_key("context") {
        let sides = ["a after", "b before", "c"].map(|names| take(arguments, names, number));
        if let Some(lines) = sides.into_iter().flatten().reduce(f64::max) {
            arguments.insert("context".into(), lines.into());
        }
    }
}

/// The regular expression that matches just `text`.
fn escaped(text: &str) -> String {
    let mut pattern = String::new();
    for letter in text.chars() {
        if r"\.+*?()|[]{}^$".contains(letter) {
            pattern.push('\\');
        }
        pattern.push(letter);
    }
    pattern
}
