//! The tools whose meaning is a rule: who is offered each, and its arguments.
//! Their schemas go into every request, so the argument types carry no doc comments.

use std::fmt;

use baton_transcript::{ToolCall, ToolSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CallId, Handle, Role};

/// The tools that an agent's definition chooses from. The others come with the dialog's role.
pub const WORK_TOOLS: [&str; 10] =
    ["read", "search", "write", "edit", "shell", "output", "cancel", "sleep", "delegate", "fresh_look"];

/// The built-in tools of a dialog whose agent lists `chosen`.
pub fn offered_tools(role: Role, chosen: &[String]) -> impl Iterator<Item = &'static str> {
    let (work, own): (&[&str], &[&str]) = match role {
        Role::Main => (&WORK_TOOLS, &["reply", "ask_human", "new_course", "taskdoc", "checklist", "goal_verify"]),
        Role::Callee => (&WORK_TOOLS, &["ask_back", "reply", "ask_human", "new_course"]),
        Role::Reviewer => (&["shell", "output"], &["read", "search", "new_course", "review"]),
        Role::FreshLook => (&[], &[]),
    };
    work.iter().filter(|tool| chosen.iter().any(|name| name == *tool)).chain(own).copied()
}

pub(crate) fn is_edit(call: &ToolCall) -> bool {
    matches!(call.name.as_str(), "write" | "edit")
}

pub fn tool_schema(tool: &str) -> Option<Value> {
    Some(match tool {
        "shell" => ToolSpec::schema_of::<Shell>(),
        "output" => ToolSpec::schema_of::<Output>(),
        "cancel" => ToolSpec::schema_of::<Cancel>(),
        "sleep" => ToolSpec::schema_of::<Sleep>(),
        "delegate" => ToolSpec::schema_of::<Delegate>(),
        "fresh_look" => ToolSpec::schema_of::<FreshLook>(),
        "ask_back" => ToolSpec::schema_of::<AskBack>(),
        "reply" => ToolSpec::schema_of::<Reply>(),
        "ask_human" => ToolSpec::schema_of::<AskHuman>(),
        "new_course" => ToolSpec::schema_of::<NewCourse>(),
        "taskdoc" => ToolSpec::schema_of::<WriteTaskdoc>(),
        "checklist" => ToolSpec::schema_of::<Checklist>(),
        "goal_verify" => ToolSpec::schema_of::<GoalVerify>(),
        "review" => ToolSpec::schema_of::<Review>(),
        _ => return None,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Shell {
    pub command: String,
    pub background: Option<bool>,
    pub service: Option<bool>,
    pub restart: Option<bool>,
    pub timeout_s: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Output {
    pub handle: Handle,
    pub offset: Option<u64>,
    pub pattern: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cancel {
    pub handle: Handle,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sleep {
    pub seconds: f64,
    pub reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delegate {
    pub tasks: Vec<Assignment>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Assignment {
    pub agent: String,
    pub task: String,
    pub thread: Option<String>,
    pub isolate: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FreshLook {
    pub question: String,
    pub count: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AskBack {
    pub question: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reply {
    pub text: String,
    pub to: Option<CallId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AskHuman {
    pub question: String,
    pub default: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewCourse {
    pub handoff: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WriteTaskdoc {
    pub section: Section,
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Checklist {
    pub items: Vec<ItemChange>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ItemChange {
    pub id: String,
    pub status: ItemStatus,
    pub text: Option<String>,
    pub note: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GoalVerify {
    pub verdict: Verdict,
    pub summary: String,
    pub next_step: Option<String>,
    pub evidence: Option<Vec<Evidence>>,
    pub caveats: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Evidence {
    pub claim: String,
    pub command: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Review {
    pub approved: bool,
    pub reason: String,
    pub caveats: Option<String>,
}

impl GoalVerify {
    pub fn evidence(&self) -> &[Evidence] {
        self.evidence.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Section {
    Constraints,
    Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Continue,
    Achieved,
    Blocked,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub id: String,
    pub status: ItemStatus,
    pub text: String,
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    Open,
    Done,
    Dropped,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        self.status.serialize(&mut *f)?;
        write!(f, "] {}: {}", self.id, self.text)?;
        self.note.iter().try_for_each(|note| write!(f, " ({note})"))
    }
}
