//! What a task or a command line lays over `config.toml`.

use serde::{Deserialize, Serialize, Serializer};
use toml::{Table, Value};

use super::repository::Terms;
use crate::{Error, Result};

/// Marks the overrides of a task that has begun: what was unset then stays unset, which TOML has no value for.
const FIXED: &str = "task-began";

/// Configuration keys that win over the file's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides(Table);

impl Overrides {
    /// Reads `KEY=VALUE`. A value that is not TOML is text, so `10m` and `ollama/qwen` need no quotes.
    pub fn add(&mut self, assignment: &str) -> Result<()> {
        let malformed = || Error::Usage(format!("{assignment:?} is not KEY=VALUE, such as limits.calls=500"));
        let (key, value) = assignment.split_once('=').ok_or_else(malformed)?;
        let value = value.trim().parse().unwrap_or_else(|_| Value::from(value.trim()));
        merge(&mut self.0, format!("{key} = {value}").parse().map_err(|_| malformed())?);
        Ok(())
    }

    /// TOML has no value for `None`, which therefore sets nothing.
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        if let Ok(value) = Value::try_from(value) {
            self.0.insert(key.to_string(), value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn model(&self) -> &str {
        self.0.get("model").and_then(Value::as_str).unwrap_or_default()
    }

    pub(crate) fn extend(&mut self, more: Self) {
        merge(&mut self.0, more.0);
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Drops each key that `stronger` sets.
    pub(super) fn yield_to(&mut self, stronger: &Self) {
        remove_shared(&mut self.0, &stronger.0);
    }

    /// Each key and its value, as `-c` takes them.
    pub(super) fn assignments(&self) -> Vec<String> {
        assignments(&self.0)
    }

    pub(super) fn terms(&self) -> Result<Terms> {
        serde_path_to_error::deserialize(self.0.clone())
            .map_err(|error| Error::Usage(format!("{}: {}", error.path(), error.inner().message())))
    }

    /// The names under `[agents]`.
    pub(crate) fn agents(&self) -> impl Iterator<Item = &String> {
        self.0.get("agents").and_then(Value::as_table).into_iter().flat_map(Table::keys)
    }

    pub(super) fn mark_fixed(&mut self) {
        self.set(FIXED, true);
    }

    pub(super) fn lay_over(&self, file: &mut Table) {
        let mut keys = self.0.clone();
        keys.retain(|key, _| !Terms::KEYS.contains(&key));
        if keys.remove(FIXED).is_some() {
            file.retain(|key, _| !["effort", "agents", "limits"].contains(&key));
        }
        merge(file, keys);
    }

    /// The `[mcp]` part, if there is one.
    pub(crate) fn servers(&self) -> Option<Self> {
        self.0.get("mcp").map(|servers| Self(Table::from_iter([("mcp".to_string(), servers.clone())])))
    }

    /// The form that is stored.
    pub(crate) fn without_secrets<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = serde_json::json!(self);
        let servers = keys.get_mut("mcp").and_then(serde_json::Value::as_object_mut);
        for server in servers.into_iter().flat_map(|servers| servers.values_mut()) {
            baton_mcp::withhold_values(server);
        }
        keys.serialize(serializer)
    }
}

impl From<Table> for Overrides {
    fn from(keys: Table) -> Self {
        Self(keys)
    }
}

fn remove_shared(weaker: &mut Table, stronger: &Table) {
    weaker.retain(|key, value| match (value, stronger.get(key)) {
        (Value::Table(weaker), Some(Value::Table(stronger))) => {
            remove_shared(weaker, stronger);
            true
        }
        (_, rival) => rival.is_none(),
    });
}

fn assignments(table: &Table) -> Vec<String> {
    let of_entry = |(key, value): (&String, &Value)| match value {
        Value::Table(inner) => assignments(inner).iter().map(|rest| format!("{key}.{rest}")).collect(),
        value => vec![format!("{key} = {value}")],
    };
    table.iter().flat_map(of_entry).collect()
}

fn merge(under: &mut Table, over: Table) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => merge(under, over),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}
