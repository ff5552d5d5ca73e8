//! What a prompt asks for.

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, ContentBlock, EmbeddedResourceResource, UnstructuredCommandInput,
};
use baton_kernel::{QuestionId, Words};
use baton_runtime::phrases::fenced;
use baton_runtime::slash::{self, Typed};
use baton_runtime::{Error, Request, Result};
use url::Url;

pub enum Prompt {
    Request(Request),
    Status,
    Help,
}

pub fn commands() -> Vec<AvailableCommand> {
    let offer = |command: &slash::Command| {
        let input = || AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(command.arguments));
        AvailableCommand::new(command.name, command.effect).input((!command.arguments.is_empty()).then(input))
    };
    slash::COMMANDS.iter().map(offer).collect()
}

impl Prompt {
    /// `seen` is the latest question that the editor has been sent.
    pub fn read(blocks: Vec<ContentBlock>, seen: Option<QuestionId>) -> Result<Self> {
        let (typed, attached) = flatten(blocks)?;
        let typed = typed.trim();
        if typed.is_empty() {
            return Err(Error::Usage("the prompt is empty".into()));
        }
        Ok(match slash::parse(typed)? {
            Typed::Status => Self::Status,
            Typed::Help => Self::Help,
            Typed::Request(Request::Resume { mut options, words }) => {
                options.objective = options.objective.map(|objective| objective + &attached);
                Self::Request(Request::Resume { options, words })
            }
            Typed::Request(request) => Self::Request(request),
            // An unknown command may be a path. Words lift holds too, since cancelling a turn stops the task.
            Typed::Words | Typed::Other(_) => {
                let words = Words { text: format!("{typed}{attached}"), seen };
                Self::Request(Request::Resume { options: Box::default(), words: Some(words) })
            }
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
