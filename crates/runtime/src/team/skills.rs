//! Skills in the Agent Skills format. The prompt holds only their descriptions, and an agent reads the rest.

use std::path::{Path, PathBuf};

use baton_sandbox::Policy;
use baton_transcript::Secrets;
use serde::Deserialize;

use crate::Result;
use crate::team::agents::parse_front_matter;
use crate::team::workspace_file::{in_file, read_workspace_file};

const FOLDER: &str = ".agents/skills";
const MOST_SKILLS: usize = 500;
/// The format's own limit. Skills written for other programs overstep it, so the rest is dropped rather than refused.
const DESCRIPTION_CHARS: usize = 1024;

pub struct Skill {
    /// That of its folder, which the format requires `name` to equal.
    pub name: String,
    path: PathBuf,
    description: String,
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    description: Option<String>,
}

/// The workspace's skills by name. A folder without a SKILL.md is not one.
pub fn find(policy: &Policy, secrets: &Secrets) -> Vec<Result<Skill>> {
    let entries = std::fs::read_dir(policy.folder().join(FOLDER)).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !name.starts_with('.'));
    if names.len() > MOST_SKILLS {
        return vec![Err(in_file(Path::new(FOLDER), format!("it holds more than the limit of {MOST_SKILLS} skills")))];
    }
    names.sort();
    let load = |name: String| {
        let path = Path::new(FOLDER).join(&name).join("SKILL.md");
        let Some(text) = read_workspace_file(policy, &path, secrets)? else { return Ok(None) };
        let description = description(&text).map_err(|problem| in_file(&path, problem))?;
        Ok(Some(Skill { name, path, description }))
    };
    names.into_iter().map(load).filter_map(Result::transpose).collect()
}

fn description(text: &str) -> Result<String, String> {
    let (FrontMatter { description }, ..) = parse_front_matter(text)
        .map_err(|problem| format!("{problem}; the front matter is YAML, so quote a value that holds a colon"))?;
    let line = description.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_empty() {
        return Err("a skill starts with front matter whose `description` says when to use it".into());
    }
    Ok(line.chars().take(DESCRIPTION_CHARS).collect())
}

pub fn for_prompt(skills: &[Skill]) -> String {
    if skills.is_empty() {
        return String::new();
    }
    let lines = skills.iter().map(|skill| format!("- {}: {}", skill.path.display(), skill.description));
    include_str!("../../../../prompts/skills.md").to_string() + &lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_one_bounded_line_whatever_else_the_front_matter_holds() {
        let text =
            "---\nname: pdf\ndescription: |\n  Fills forms.\n  Use for PDFs.\nmetadata:\n  version: 2\n---\nBody";
        assert_eq!(description(text).unwrap(), "Fills forms. Use for PDFs.");
        let long = format!("---\ndescription: {}\n---\n", "灯".repeat(2000));
        assert_eq!(description(&long).unwrap().chars().count(), DESCRIPTION_CHARS);
    }

    #[test]
    fn a_skill_needs_a_description_in_valid_front_matter() {
        for text in ["Only a body.", "---\nname: pdf\n---\nBody", "---\ndescription:\n---\nBody"] {
            assert!(description(text).unwrap_err().contains("`description`"), "{text}");
        }
        assert!(description("---\nname: pdf\ndescription: Use when: forms\n---\n").unwrap_err().starts_with("line 3"));
    }
}
