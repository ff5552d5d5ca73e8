//! The tools that views show in a way of their own.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShownTool {
    Read,
    Search,
    Write,
    Edit,
    Shell,
    /// Any tool that makes a call to another dialog.
    Call,
    Reply,
    AskHuman,
    Verdict,
    Review,
    Checklist,
    Sleep,
    Handoff,
    Other,
}

impl ShownTool {
    pub fn named(name: &str) -> Self {
        match name {
            "read" | "output" => Self::Read,
            "search" => Self::Search,
            "write" => Self::Write,
            "edit" => Self::Edit,
            "shell" => Self::Shell,
            "delegate" | "ask_back" | "fresh_look" => Self::Call,
            "reply" => Self::Reply,
            "ask_human" => Self::AskHuman,
            "goal_verify" => Self::Verdict,
            "review" => Self::Review,
            "checklist" => Self::Checklist,
            "sleep" => Self::Sleep,
            "new_course" => Self::Handoff,
            _ => Self::Other,
        }
    }

    /// Unless it is refused, using the tool causes an event that says more than its arguments do.
    pub fn has_own_event(self) -> bool {
        matches!(
            self,
            Self::Call | Self::Reply | Self::AskHuman | Self::Verdict | Self::Checklist | Self::Sleep | Self::Handoff
        )
    }
}
