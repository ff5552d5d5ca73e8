//! The names of tasks and agents, which also name files.

pub const NAME_CHARS: usize = 48;

pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.len() <= NAME_CHARS
        && name.chars().all(|char| char.is_ascii_alphanumeric() || "-_.".contains(char))
}
