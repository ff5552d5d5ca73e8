//! An `[mcp.NAME]` table, the variables that it names, and which of its values are secret.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

const WORKSPACE_VARIABLE: &str = "BATON_WORKSPACE";
const NOT_STORED: &str = "(withheld)";

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub(crate) enabled: bool,
    pub(crate) command: Option<Template>,
    pub(crate) args: Vec<Template>,
    pub(crate) env: BTreeMap<String, Template>,
    pub(crate) cwd: Option<Template>,
    pub(crate) url: Option<Template>,
    pub(crate) headers: BTreeMap<String, Template>,
    #[serde(deserialize_with = "duration")]
    pub(crate) timeout: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) start_timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            timeout: Duration::from_mins(5),
            start_timeout: Duration::from_mins(1),
        }
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let parsed = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
    parsed.filter(|time| !time.is_zero()).ok_or_else(|| Error::custom("expected a time such as \"30s\" or \"5m\""))
}

pub struct Secret {
    pub value: String,
    /// The environment variable that it came from.
    pub variable: Option<String>,
}

impl Settings {
    pub fn check(&self) -> Result<(), &'static str> {
        let has_process_keys = !self.args.is_empty() || !self.env.is_empty() || self.cwd.is_some();
        match (&self.command, &self.url) {
            (Some(_), None) if !self.headers.is_empty() => Err("`headers` go with `url`, not with `command`"),
            (None, Some(_)) if has_process_keys => Err("`args`, `env` and `cwd` go with `command`, not with `url`"),
            (Some(_), None) | (None, Some(_)) => Ok(()),
            _ => Err("give either `command` or `url`"),
        }
    }

    /// Not every value counts: masking a path or a region's name would garble the files that agents read.
    pub fn secrets(&self) -> Vec<Secret> {
        let values = self.env.iter().chain(&self.headers);
        let templates = values.clone().map(|(_, value)| value).chain(&self.args).chain(&self.url);
        let named = templates.clone().flat_map(Template::parts).filter_map(|(_, name)| {
            let value = variable(name?).filter(|value| !is_path(value))?;
            Some(Secret { value, variable: name.map(String::from) })
        });
        // The last word leaves out a scheme such as `Bearer`.
        let last_words = values.filter_map(|(name, value)| Some((name, value.0.split_whitespace().next_back()?)));
        let written = last_words.filter(|(name, word)| looks_secret(name, word)).map(|(_, word)| word.to_string());
        let passwords = templates.filter_map(|text| Some(Url::parse(&text.0).ok()?.password()?.to_string()));
        named.chain(written.chain(passwords).map(|value| Secret { value, variable: None })).collect()
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_string()).filter(|value| !value.is_empty())
}

/// A random key can start with a slash too.
fn is_path(value: &str) -> bool {
    let top = || Path::new(value).components().take(2).collect::<std::path::PathBuf>();
    value.starts_with("~/") || (value.starts_with('/') && top().exists())
}

fn looks_secret(name: &str, value: &str) -> bool {
    const HINTS: [&str; 8] = ["KEY", "TOKEN", "SECRET", "PASS", "AUTH", "CREDENTIAL", "COOKIE", "WEBHOOK"];
    let is_random = value.len() >= 20 && value.contains(|char: char| char.is_ascii_digit()) && !value.contains("://");
    let is_hinted = HINTS.iter().any(|hint| name.to_uppercase().contains(hint));
    (is_random || is_hinted) && !value.contains("${") && !is_path(value)
}

/// Makes one server's table fit to be stored. Any value that is written out may be a secret, so none is kept.
pub fn withhold_values(server: &mut Value) {
    let names_variable = |value: &Value| value.as_str().is_some_and(|text| Template(text.into()).names_variable());
    let could_hold_key = |url: &Value| url.as_str().is_some_and(|url| url.contains(['?', '@']));
    for (key, setting) in server.as_object_mut().into_iter().flatten() {
        let values: Vec<&mut Value> = match (key.as_str(), setting) {
            ("env" | "headers", Value::Object(table)) => table.values_mut().collect(),
            ("url", url) if could_hold_key(url) => vec![url],
            _ => continue,
        };
        values.into_iter().filter(|value| !names_variable(value)).for_each(|value| *value = NOT_STORED.into());
    }
}

/// Text in which `${NAME}` stands for an environment variable, and `$${` for `${`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Template(String);

impl TryFrom<Value> for Template {
    type Error = &'static str;

    /// `-c mcp.NAME.env.PORT=8080` gives a number.
    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(_) | Value::Bool(_) => Ok(Self(value.to_string())),
            _ => Err("expected text"),
        }
    }
}

impl Template {
    /// Each stretch of plain text, and the variable that follows it.
    fn parts(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|char| char.is_alphanumeric() || char == '_');
        let mut rest = Some(self.0.as_str());
        std::iter::from_fn(move || {
            let text = rest.take()?;
            let Some((before, after)) = text.split_once("${") else { return Some((text, None)) };
            let (part, remainder) = match after.split_once('}') {
                _ if before.ends_with('$') => ((before, None), &text[before.len() + 1..]),
                Some((name, remainder)) if is_name(name) => ((before, Some(name)), remainder),
                _ => ((&text[..before.len() + 2], None), after),
            };
            rest = Some(remainder);
            Some(part)
        })
    }

    fn names_variable(&self) -> bool {
        self.parts().any(|(_, name)| name.is_some())
    }

    /// `key` is where the text stands, for the error.
    pub fn fill(&self, key: &str, workspace: &Path) -> Result<String, String> {
        if self.0 == NOT_STORED {
            return Err(format!("{key} was given for one run and is not stored; give it again with `baton resume -c`"));
        }
        let value = |name: &str| match name {
            WORKSPACE_VARIABLE => Ok(workspace.display().to_string()),
            _ => variable(name).ok_or_else(|| format!("{key} needs the environment variable {name}; set it")),
        };
        self.parts()
            .map(|(text, name)| Ok(text.to_string() + &name.map(value).transpose()?.unwrap_or_default()))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn variables_are_filled_in_and_other_text_stays() {
        let fill = |text: &str| Template(text.into()).fill("args", Path::new("/shop"));
        assert_eq!(fill("${BATON_WORKSPACE}/a:${BATON_WORKSPACE}").unwrap(), "/shop/a:/shop");
        assert_eq!(fill("$${HOME} $HOME ${a b} ${").unwrap(), "${HOME} $HOME ${a b} ${");
        assert_eq!(fill("${NEVER_SET_7}").unwrap_err(), "args needs the environment variable NEVER_SET_7; set it");
    }

    #[test]
    fn keys_are_secret_and_paths_and_names_are_not() {
        let env = json!({
            "API_KEY": "plain-words-only", "GH": "ghp_0123456789abcdefghij", "DB": "postgres://me:hunter2@db/shop",
            "KEY_FILE": "/usr/share/key-2027-01.pem", "REGION": "eu-central-1", "PATH": "${PATH}", "PORT": 80,
        });
        let table = json!({"env": env, "headers": {"Authorization": "Bearer some-words"}});
        let secrets = serde_json::from_value::<Settings>(table).unwrap().secrets();
        let values: Vec<String> = secrets.into_iter().map(|secret| secret.value).collect();
        assert_eq!(values, ["plain-words-only", "ghp_0123456789abcdefghij", "some-words", "hunter2"]);
    }

    #[test]
    fn only_the_names_of_variables_are_stored() {
        let mut table = json!({"url": "https://a.invalid/?key=1", "headers": {"A": "Bearer ${T}", "B": "x", "C": 1}});
        withhold_values(&mut table);
        let headers = json!({"A": "Bearer ${T}", "B": NOT_STORED, "C": NOT_STORED});
        assert_eq!(table, json!({"url": NOT_STORED, "headers": headers}));
    }
}
