//! What a prompt asks for.

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, ContentBlock, EmbeddedResourceResource, UnstructuredCommandInput,
};
use baton_runtime::phrases::fenced;
use baton_runtime::{Error, Result, TaskOptions, goal_line};
use url::Url;

pub enum Wish {
    Say(String),
    Goal(TaskOptions),
    Status,
    Resume,
    Stop,
}

pub fn commands() -> Vec<AvailableCommand> {
    let goal = AvailableCommand::new("goal", "Work on a goal until Baton has checked that it is achieved");
    vec![
        goal.input(AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(goal_line::USAGE))),
        AvailableCommand::new("status", "Show what is under way, and what has been spent"),
        AvailableCommand::new("resume", "Lift every hold and block, and carry on"),
        AvailableCommand::new("stop", "Stop work that goes on between turns"),
    ]
}

impl Wish {
    /// Any other text that starts with a slash is a message, since it may be a path.
    pub fn read(blocks: Vec<ContentBlock>) -> Result<Self> {
        let (typed, attached) = flatten(blocks)?;
        let typed = typed.trim();
        Ok(match typed.split_once(char::is_whitespace).unwrap_or((typed, "")) {
            ("", _) => return Err(Error::Usage("the prompt is empty".into())),
            ("/goal", line) => {
                let goal = goal_line::read(line)?;
                Self::Goal(TaskOptions { objective: goal.objective.map(|objective| objective + &attached), ..goal })
            }
            ("/status", "") => Self::Status,
            ("/resume", "") => Self::Resume,
            ("/stop", "") => Self::Stop,
            (command @ ("/status" | "/resume" | "/stop"), _) => {
                return Err(Error::Usage(format!("{command} takes no text; send that as a message of its own")));
            }
            _ => Self::Say(format!("{typed}{attached}")),
        })
    }
}

/// The prompt's text with each resource named in its place, and the content of those that came with theirs.
fn flatten(blocks: Vec<ContentBlock>) -> Result<(String, String)> {
    let unsupported =
        || Error::Usage("Baton takes text and text files in a prompt; save this and name the file".into());
    let (mut typed, mut attached) = (String::new(), String::new());
    for block in blocks {
        let part = match block {
            ContentBlock::Text(content) => content.text,
            ContentBlock::ResourceLink(link) => name_of(&link.uri),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(resource) => {
                    let name = name_of(&resource.uri);
                    attached += &format!("\n\nAttached, {name}:\n{}", fenced(&resource.text));
                    name
                }
                EmbeddedResourceResource::BlobResourceContents(resource) => name_of(&resource.uri),
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        };
        if !typed.ends_with(char::is_whitespace) && !part.starts_with(char::is_whitespace) {
            typed.push(' ');
        }
        typed += &part;
    }
    Ok((typed, attached))
}

/// A file goes by the path that tools take, with the lines that the editor has selected.
fn name_of(uri: &str) -> String {
    let as_path = |url: Url| {
        let lines = url.fragment().map(|lines| format!(" ({lines})")).unwrap_or_default();
        Some(format!("`{}`{lines}", url.to_file_path().ok()?.display()))
    };
    Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(as_path).unwrap_or_else(|| uri.into())
}
