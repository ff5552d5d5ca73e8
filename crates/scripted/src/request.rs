//! A request as a model sees it, whatever format it came in.

use std::time::Instant;

use crate::api::Api;

#[derive(Clone, Debug)]
pub struct Request {
    pub api: Api,
    pub host: String,
    pub model: String,
    pub key: Option<String>,
    pub system: String,
    pub tools: Vec<String>,
    pub messages: Vec<Message>,
    /// How many images the history holds.
    pub images: usize,
    /// The JSON as it was sent.
    pub body: String,
    pub arrived: Instant,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    Told(String),
    Answer { reasoning: Option<String>, text: String, calls: Vec<Call> },
    Result { id: String, text: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Message {
    fn heard(&self) -> Option<&str> {
        match self {
            Self::Told(text) | Self::Result { text, .. } => Some(text),
            Self::Answer { .. } => None,
        }
    }
}

impl Request {
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    /// How many answers the course holds. A request that is sent again has the same number.
    pub fn answers(&self) -> usize {
        self.messages.iter().filter(|message| message.heard().is_none()).count()
    }

    /// What has come since the model last answered.
    pub fn news(&self) -> String {
        let fresh = self.messages.rsplit(|message| message.heard().is_none()).next();
        heard_in(fresh.unwrap_or_default())
    }

    /// All that the model was told in this course, apart from the system prompt.
    pub fn heard(&self) -> String {
        heard_in(&self.messages)
    }

    /// `main`, `reviewer`, or what stands before the first colon of the task or question that opened the dialog.
    pub fn speaker(&self) -> &str {
        if self.offers("review") {
            return "reviewer";
        }
        if self.offers("taskdoc") {
            return "main";
        }
        let opening = self.messages.first().and_then(Message::heard).unwrap_or_default();
        let request = ["<baton:assignment", "<baton:question"].iter().find_map(|tag| opening.split_once(tag));
        let task = request.and_then(|(_, tagged)| tagged.lines().nth(1)).unwrap_or_default();
        task.split_once(':').map_or(task, |(name, _)| name)
    }
}

fn heard_in(messages: &[Message]) -> String {
    messages.iter().filter_map(Message::heard).collect::<Vec<_>>().join("\n")
}
